import numpy as np
import pytest
from scipy.stats import dirichlet

import tastemix as tm
from tastemix.report.charts import CHARTS


@pytest.mark.parametrize("chart", [name for name in CHARTS if name != "stability"])
def test_each_chart_is_a_plotly_figure(drinks, chart):
    figure = drinks.plot(chart)
    assert figure.layout.title.text
    assert len(figure.data[-1].x) > 1


def test_labels_stay_text_in_figures_and_notebooks(hostile):
    charts = [name for name in CHARTS if name != "selection"]
    for text in (*(str(hostile.plot(name).to_dict()) for name in charts), hostile._repr_html_()):
        assert not any(tag in text for tag in ("<img", "<script", "<a ", "<b>"))
    assert "=&lt;b&gt;bold" in hostile._repr_html_()


def test_a_chart_that_cannot_be_drawn_says_what_it_needs(drinks):
    with pytest.raises(tm.InputError, match="answers as the data"):
        tm.Fit(drinks.estimate).plot("people")
    with pytest.raises(tm.InputError, match="'heat_map'"):
        drinks.plot("pie")


@pytest.mark.parametrize("alpha", [(1, 1, 1), (0.5, 0.5, 0.5), (8, 2, 3)])
def test_the_triangle_shows_the_dirichlet_density(alpha):
    heat = tm.dirichlet_triangle(alpha).data[0]
    for row, column in ((10, 150), (100, 90), (20, 30)):
        top = heat.y[row] / np.sin(np.pi / 3)
        right = heat.x[column] - top / 2
        density = dirichlet.pdf([right, top, 1 - right - top], alpha)
        assert heat.z[row][column] == pytest.approx(density, rel=0.02)
    assert heat.z[-1][0] is None


@pytest.mark.parametrize("alpha", [(1, 1), (1, 0, 1), (1, np.nan, 1), "abc", None])
def test_the_triangle_needs_three_positive_parameters(alpha):
    with pytest.raises(tm.InputError):
        tm.dirichlet_triangle(alpha)
