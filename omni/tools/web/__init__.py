"""Reading the web. Only `tool` is imported at start-up; it loads the rest when it is called."""
