import pytest

from fixbase.api.reply.destructive import destructive_commands


@pytest.mark.parametrize(
    "command",
    [
        "sudo rm -rf /var/lib/apt/lists",
        "rm --force --recursive build",
        "rm *.lock",
        "git reset --hard origin/main",
        "git -C app clean -xdf",
        "git push origin main --force",
        "git checkout -- .",
        "docker system prune -a",
        "docker compose down -v",
        "kubectl -n shop delete pvc data",
        "terraform destroy",
        "terraform state rm aws_instance.web",
        "dd if=image.iso of=/dev/sdb",
        "mkfs.ext4 /dev/sdb1",
        "chmod -R 777 /srv",
        "DROP TABLE orders;",
        "delete from orders;",
        "Remove-Item build -Recurse -Force",
    ],
)
def test_it_is_found_in_a_block_and_inline(command):
    assert destructive_commands(f"Try:\n\n```sh\n{command}\n```") == [command]
    assert destructive_commands(f"Run `{command}` and retry.") == [command]


@pytest.mark.parametrize(
    "text",
    [
        "docker run --rm -it -v data:/data alpine",
        "git rm -r --cached vendor",
        "git push origin main && ls -f",
        "git restore --staged app.py",
        "git clean -fdn",
        "kubectl delete pod web --dry-run=client",
        "terraform plan -destroy",
        "dd if=/dev/zero of=/dev/null",
        "DELETE FROM orders WHERE id = 3;",
        "Confirm -r is set, then drop the old flag and truncate the name.",
    ],
)
def test_harmless_text_is_not(text):
    assert destructive_commands(text) == []


@pytest.mark.parametrize("piece", ["rm ", "git push ", "a", " ", "kubectl x "])
def test_repetition_does_not_stall_it(piece):
    assert destructive_commands(piece * 20_000) == []
