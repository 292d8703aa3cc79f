"""The command lines behind scripts/*.py and the installed commands."""
