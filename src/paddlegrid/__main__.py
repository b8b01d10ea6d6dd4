from paddlegrid.cli import main

raise SystemExit(main())
