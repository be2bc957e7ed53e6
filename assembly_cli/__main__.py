"""`python -m assembly_cli`, which is the `assembly` command."""

from assembly_cli.main import main

if __name__ == "__main__":
    main()
