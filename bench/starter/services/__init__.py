"""The starter pack's shared loopback servers, one in each module. docs/packs.md says how to write one."""
