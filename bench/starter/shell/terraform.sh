# Providers come from a mirror in the home folder, filled from those that conda-forge installs beside terraform.
offline_terraform() {
    export CHECKPOINT_DISABLE=1 TF_MIRROR=~/mirror
    cp -rs "$(dirname "$(command -v terraform)")/../plugins" "$TF_MIRROR"
    printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$TF_MIRROR" >~/.terraformrc
}

# mirror_provider NAMESPACE/NAME: version 1.0.0 of a provider, which is the null provider under another name.
mirror_provider() {
    local original folder
    original=$(ls "$TF_MIRROR"/registry.terraform.io/hashicorp/null/*/*/terraform-provider-* | tail -1)
    folder=$TF_MIRROR/registry.terraform.io/$1/1.0.0/$(basename "$(dirname "$original")")
    mkdir -p "$folder" && cp "$original" "$folder/terraform-provider-${1#*/}_v1.0.0"
}

# What the mirror lacks is asked of an empty registry on loopback, which takes the public one's place.
empty_registry() {
    mkdir ~/registry && serve_folder ~/registry 8600
    sed -i '$i direct {}' ~/.terraformrc
    echo 'host "registry.terraform.io" { services = { "providers.v1" = "http://127.0.0.1:8600/" } }' >>~/.terraformrc
}
