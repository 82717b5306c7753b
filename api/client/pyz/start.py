"""The `__main__` of fixbase.pyz. Every Python must be able to read it, so that an old one can say that it is."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        found = sys.version.split()[0]
        sys.stderr.write("fixbase: It needs Python 3.9 or newer, and this is " + found + ". Run it with a newer one.\n")
        sys.exit(2)
    if sys.version_info < (3, 11):  # noqa: UP036
        from fixbase.api.client.pyz import backports

        backports.install()
    from fixbase.api.client.pyz.command_line import main

    main()
