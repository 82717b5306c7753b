git_identity() {
    git config --global user.name Alice
    git config --global user.email alice@acme.example
    git config --global init.defaultBranch main
}

# commit_file PATH CONTENT
commit_file() { echo "$2" >"$1" && git add "$1" && git commit -qm "Change $1"; }

# A repository in this folder, with orders.txt committed on main.
new_repo() { git_identity && git init -q && commit_file orders.txt one; }

# The same, pushed to a bare origin, with a colleague's clone in ~/colleague.
new_repo_with_origin() {
    new_repo
    git init -q --bare ~/remotes/billing.git
    git remote add origin ~/remotes/billing.git
    git push -qu origin main
    git clone -q ~/remotes/billing.git ~/colleague
}

# colleague_pushes PATH CONTENT
colleague_pushes() { (cd ~/colleague && commit_file "$1" "$2" && git push -q); }

# Two branches, main and widget, that changed the same line.
conflicting_branches() {
    new_repo
    git switch -qc widget && commit_file orders.txt theirs
    git switch -q main && commit_file orders.txt ours
}

# A repository that a plain web server can serve from ~/remotes, as billing.git.
publish_repo() { new_repo_with_origin && git -C ~/remotes/billing.git update-server-info; }
