from paddlegrid.app.cli import main

raise SystemExit(main())
