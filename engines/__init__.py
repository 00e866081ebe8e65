"""Model recipes, one TOML file each."""
