from omni.cli import run

run()
