import numpy as np
import pandas as pd

from mindprint.runtime.tsv import read_tsv, write_tsv


def test_a_table_is_written_as_pandas_writes_it(tmp_path):
    table = pd.DataFrame(
        {
            "100%s": [0.1234567, 1e-9, -np.inf, 3.0],
            "single": np.array([0.1, np.nan, 2, 1e7], dtype=np.float32),
            "count": pd.array([1, None, 3, 10**12], dtype="Int64"),
            "passes": [True, False, True, False],
            "mixed": [1, True, None, "1"],
            'a "name"': ["a\tb", 'say "%d"', "two\nlines", None],
        }
    )
    write_tsv(table, tmp_path / "table.tsv")
    options = {"sep": "\t", "na_rep": "n/a", "float_format": "%.6g", "lineterminator": "\n"}
    assert (tmp_path / "table.tsv").read_text("utf-8") == table.to_csv(index=False, **options)


def test_formulas_and_line_breaks_come_back_as_they_were(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "a\rb", "-3", "\tx"], "@n": [1, 2, 3, 4]})
    write_tsv(table, tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_bytes().startswith(b"name\t'@n\n'=1+1\t1\n")
    assert read_tsv(tmp_path / "table.tsv").to_dict("list") == table.to_dict("list")
