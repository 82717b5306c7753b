from fixbase.api.cli import main

main()
