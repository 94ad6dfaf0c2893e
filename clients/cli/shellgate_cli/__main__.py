from shellgate_cli.main import main

main()
