import pandas as pd

import ulmfit


def test_in_a_notebook_a_users_text_stays_text(reviews, quick):
    data = ulmfit.load(reviews.assign(text="<i>$" + reviews["text"], label="<i>" + reviews["label"]))
    model, recipe = ulmfit.train(data, **quick), ulmfit.Recipe(adapt_on="<i>.txt")
    distances = ulmfit.distance({"<i>": data, "b": pd.DataFrame({"text": ["a b"]})}, quick["pretrained"])
    for shown in (data, recipe, model.evaluate(data), distances):
        html = shown._repr_html_()
        assert "&lt;i&gt;" in html and "<i>" not in html and "mathjax_ignore" in html
    assert f"{model.report.valid.accuracy:.1%}</td>" in model.report._repr_html_()
