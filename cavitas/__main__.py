from cavitas.cli import main

main()
