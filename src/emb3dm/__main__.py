from emb3dm.cli import main

main()
