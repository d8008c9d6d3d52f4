from neurospine.cli import command

command()
