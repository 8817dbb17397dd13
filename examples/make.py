"""Draw the simulated example files again. The app draws the same ones."""

from pathlib import Path

from tastemix.web.work.examples import draw

if __name__ == "__main__":
    draw(Path(__file__).parent)
