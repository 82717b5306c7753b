# publish_package NAME VERSION [JSON]: adds a package, with those extra package.json fields, to ~/registry.
publish_package() {
    mkdir -p ~/registry
    node - "$@" <<'NODE'
const fs = require("fs"), { execSync } = require("child_process");
const [name, version, extra = "{}"] = process.argv.slice(2);
const manifest = { name, version, ...JSON.parse(extra) }, tarball = `${name}-${version}.tgz`;
process.chdir(`${process.env.HOME}/registry`);
fs.mkdirSync("package", { recursive: true });
fs.writeFileSync("package/package.json", JSON.stringify(manifest));
fs.writeFileSync("package/index.js", "#!/usr/bin/env node\n");
execSync(`tar -czf ${tarball} package`);
const versions = fs.existsSync(name) ? JSON.parse(fs.readFileSync(name)).versions : {};
versions[version] = { ...manifest, dist: { tarball: `http://localhost:4873/${tarball}` } };
fs.writeFileSync(name, JSON.stringify({ name, versions, "dist-tags": { latest: version } }));
NODE
}

# Makes ~/registry the only registry, for a project in this folder. The caller may serve it in its own way.
use_registry() {
    printf '%s\n' registry=http://localhost:4873/ audit=false fund=false fetch-retries=0 >~/.npmrc
    [ -e package.json ] || echo '{"name": "billing", "version": "1.0.0"}' >package.json
}

serve_registry() { mkdir -p ~/registry && use_registry && serve_folder ~/registry 4873; }
