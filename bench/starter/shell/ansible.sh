# start_ansible_target [SSHD OPTION...]: an inventory, used by default, of one host reached by ssh. Needs `system: true`.
start_ansible_target() {
    start_sshd -o "Subsystem=sftp internal-sftp" "$@"
    add_host billing.acme.example
    ssh-keyscan billing.acme.example >>~/.ssh/known_hosts
    echo billing.acme.example >inventory.ini
    printf '[defaults]\ninventory = inventory.ini\ninterpreter_python = /usr/bin/python3\n[ssh_connection]\nssh_args =\n' >ansible.cfg
}

# An inventory of this machine alone, so that the output has no warning about a missing one.
local_inventory() {
    echo "localhost ansible_connection=local ansible_python_interpreter=/usr/bin/python3" >~/hosts
    export ANSIBLE_INVENTORY=~/hosts
}
