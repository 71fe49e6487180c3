"""The project as code: its syntax, its definitions, and a ranked map of them."""
