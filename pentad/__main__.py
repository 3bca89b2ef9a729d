from pentad.cli.main import main

raise SystemExit(main())
