"""The sub-commands of `ecotone`. Each imports what it needs when it runs, so help is quick."""
