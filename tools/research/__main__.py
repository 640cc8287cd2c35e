from ..cli import main
from .command import app

main(app, "python -m tools.research")
