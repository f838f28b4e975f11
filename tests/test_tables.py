"""Tables as people save them: each gives the clean one's rows, or a message with the cause."""

import bz2
import gzip
import lzma
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.test_libsvm_files import seeded
from widemargin.analysis.dataset import Roles, read_dataset
from widemargin.tables import readers
from widemargin.tables.columns import Category, Number
from widemargin.tables.encoder import Encoder
from widemargin.tables.formats import grids
from widemargin.tables.table import Habits

pytestmark = pytest.mark.usefixtures("folder")


def loans(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    balance = (3000 * rng.normal(size=rows)).round(2)
    return pd.DataFrame(
        {
            "balance": balance,
            "rate": np.where(np.arange(rows) % 9 == 4, np.nan, 1 + rng.random(rows).round(3)).round(
                3
            ),
            "home town": rng.choice(["North Bay", "Harbour", "Montréal", None], rows),
            "status": np.where(balance + 900 * rng.normal(size=rows) > -500, "good", "late"),
        }
    )


TABLE = loans()
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
GERMAN = TABLE.to_csv(index=False, lineterminator="\n", sep=";", decimal=",")
HEADER, *LINES = CLEAN.splitlines()


def dataset(text, target="status", name="t.csv", task=None, kinds=None, **habits):
    if text is not None:
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_dataset(name, Roles(target, task, kinds or {}), Habits(**habits))


def assert_as_clean(data):
    clean = dataset(CLEAN, name="clean.csv").examples
    assert_array_equal(data.examples.X, clean.X)
    assert_array_equal(data.examples.y, clean.y)


def restyled(balance, **options):
    return TABLE.assign(balance=TABLE["balance"].map(balance)).to_csv(index=False, **options)


def test_the_clean_table_is_read_as_pandas_reads_it():
    data = dataset(CLEAN)
    for column, values in zip(data.layout.columns, data.examples.X.T, strict=True):
        if isinstance(column, Category):
            values = [None if np.isnan(code) else column.levels[int(code)] for code in values]
        assert pd.Series(values).equals(TABLE[column.name])
    assert [data.target.levels[code] for code in data.examples.y] == TABLE["status"].tolist()
    assert_array_equal(data.examples.rows, np.arange(2, 62))


VARIANTS = {
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "a title": "Loans by status, 2026\n\n" + CLEAN,
    "a padded title and notes": '"Loans" survey;;;\nTarget;status;;\n;;;\n'
    + GERMAN
    + ";;;\nSource: the bank;;;\n",
    "a title that is the target's name": "Status\n" + CLEAN,
    "a line for Excel": "sep=;\n" + GERMAN,
    "group names": "Money,Money,Who,Who\n" + CLEAN,
    "a wrapped heading": CLEAN.replace("home town", '"home\ntown"'),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n", 7),
    "the header again": "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "a total": CLEAN + "Total,99.5,,good\n",
    "a sum by another name": TABLE.assign(rate=TABLE["rate"]).to_csv(index=False)
    + f",{TABLE['rate'].sum()},All loans,good\n",
    "two comments": TABLE.assign(a="x", b="y").to_csv(index=False).replace("a,b\n", "Note,Note\n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", "\xa0\n "),
    "spaces around quotes": "\n".join(
        " , ".join(f'"{cell}"' for cell in line.split(",")) + " " for line in [HEADER, *LINES]
    ),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "names in capitals": "\n".join([HEADER.upper(), *LINES]),
    "the columns reversed": TABLE.iloc[:, ::-1].to_csv(index=False),
    "an index column": TABLE.to_csv(),
    "labels typed loosely": CLEAN.replace(",good", ",Good.", 2).replace(",late", ",LATE", 1),
    "a separate accent": CLEAN.replace("é", "e\u0301", 3),
    "Chinese": CLEAN.replace("balance", "余额")
    .replace("good", "正常")
    .replace("late", "逾期")
    .replace("Harbour", "港口"),
    "full-width digits": restyled(
        lambda x: str(x).translate({k: k + 0xFEE0 for k in range(45, 58)})
    ),
    "thousands": restyled("{:,.2f}".format),
    "thousands with points": restyled(
        lambda x: f"{x:,.2f}".translate({44: ".", 46: ","}), sep=";", decimal=","
    ),
    "an accountant's money": restyled(lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "a unit and a true minus": restyled(lambda x: f"{x:+} kr".replace("-", "−")),
    **{
        f"{word} for a gap": TABLE.to_csv(index=False, na_rep=word)
        for word in ["NA", "n/a", "NULL", "?", "-", "#N/A", "NaN", "None", "缺失"]
    },
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_tables_rows(name):
    assert_as_clean(dataset(VARIANTS[name]))


def test_other_formats_give_the_same_rows():
    for suffix, module in {"GZ": gzip, "bz2": bz2, "xz": lzma}.items():
        assert_as_clean(dataset(module.compress(GERMAN.encode()), name=f"t.csv.{suffix}"))
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    TABLE.astype({"status": "category"}).to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"column": list(TABLE), "meaning": "text"}).to_excel(book, sheet_name="Key")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2, na_rep="NA")
    for name in "t.zip", "t.parquet", "t.xlsx":
        assert_as_clean(dataset(None, name=name))
        assert_as_clean(
            dataset(gzip.compress(Path(name).read_bytes()), name=f"{name}.gz")
        ) if name != "t.zip" else None
    assert dataset(None, name="t.xlsx").examples.rows[0] == 5


def test_a_file_is_read_alike_in_pieces(monkeypatch):
    monkeypatch.setattr(grids, "CELLS_AT_ONCE", 1)
    monkeypatch.setattr(grids, "LEAST_ROWS", 7)
    assert_as_clean(data := dataset(VARIANTS["empty rows"]))
    assert data.examples.rows[-1] == len(VARIANTS["empty rows"].splitlines())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_another_encoding_is_one_option(encoding):
    with pytest.raises(ValueError, match=r"t\.csv is not text in the encoding utf-8.*--encoding"):
        dataset(CLEAN.encode(encoding))
    assert_as_clean(dataset(None, encoding=encoding))


def with_line(line):
    return "\n".join([HEADER, *LINES[:4], line, *LINES[4:]])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            with_line("twelve,1.5,Harbour,good"),
            r"row 6, column 'balance': 'twelve' is not a number",
        ),
        (with_line("inf,1.5,Harbour,good"), "row 6, column 'balance': 'inf'"),
        (with_line('"3,5",1.5,Harbour,good'), "row 6, column 'balance': '3,5'"),
        (with_line("3,5,1.5,Harbour,good"), "row 6: it has 5 cells, and the header has 4"),
        (with_line("3,Harbour,good"), "row 6: it has 3 cells"),
        (with_line('3,1.5,Harbour,"good'), "row 6: a quotation mark"),
        (restyled(lambda x: x if x > 2000 else "too low"), "'too low' is not a number"),
        (restyled(lambda x: x if x > 2000 else f"{-x}-"), "is not a number"),
        (CLEAN.replace("status", "state"), "no column 'status'. Its columns are 'balance', 'rate'"),
        (CLEAN.replace("rate", "status"), r"no column 'status'.*'status \(1\)', .*'status \(2\)'"),
        (
            restyled(lambda x: f"{x}%" if x != 377.19 else x),
            "row 2, column 'balance': '377.19' is not a percentage",
        ),
        (restyled(lambda x: int(x) // 100 if x < 2500 else "abcd"[int(x) % 4]), "is not a number"),
        (CLEAN.replace("late", "good"), "only one value"),
        (HEADER, "has no rows"),
        ("", "has no rows"),
        ("1,2.5\n3,4.5\n", "needs a row of column names"),
        ("name,status\nann,a\nbob,b\ncy,a\n", "no column to learn from. 'name' is left out"),
        ("status" + ",x" * 200_000 + "\n1", "200,001 columns, and the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named(text, reason):
    with pytest.raises(ValueError, match=reason):
        dataset(text)


def test_a_value_is_not_taken_for_the_targets_name():
    with pytest.raises(ValueError, match="no column 'late'"):
        dataset(CLEAN, target="late")


def test_a_row_of_data_that_has_the_targets_name_is_not_the_header():
    lines = [
        f"c{k},{'ab'[k % 2]},{['stay', 'stay', 'churn'][k % 3]},{'call' * (k == 5)}"
        for k in range(30)
    ]
    for header in ",plan,churn,", "who,plan,churn,":
        assert len(dataset("\n".join([header, *lines]), target="churn").examples.y) == 30


@pytest.mark.parametrize("names", ["0,1,2", "400.5,402,404"])
def test_columns_may_be_named_by_numbers(names):
    rows = "\n".join(f"{k / 7},{k / 9},{k / 11},{k % 2}" for k in range(9))
    layout = dataset(f"A,title,as,wide\n{names},status\n{rows}").layout
    Path("new.csv").write_text(f"{names}\n7,7,7\n")
    assert readers.read("new.csv", layout.names, Habits()).names == names.split(",")


def test_the_users_decimal_mark_is_for_text_and_not_for_stored_numbers():
    frame = pd.DataFrame({"a": ["1.069", "940"], "b": [1.069, 940]})
    frame.to_excel("t.xlsx", index=False)
    frame.to_parquet("t.parquet")
    for name in "t.xlsx", "t.parquet":
        table = readers.read(name, ["a"], Habits(decimal=","))
        assert [Number(each).read(table)[0] for each in "ab"] == [1069, 1.069]


def test_typed_points_beside_typed_commas_in_a_workbook_are_not_guessed():
    table = pd.DataFrame({"typed": ["3.750", "4.125"], "stored": [3.755, 4.125], "b": ["1,5", "2"]})
    table.to_excel("t.xlsx", index=False)
    content = readers.read("t.xlsx", ["b"], Habits())
    assert Number("stored").read(content).tolist() == [3.755, 4.125]
    with pytest.raises(ValueError, match=r"'3\.750' could be 3\.75 or 3750.*--decimal"):
        Number("typed").read(content)
    content = readers.read("t.xlsx", ["b"], Habits(decimal=","))
    assert Number("typed").read(content).tolist() == [3750, 4125]


def test_a_stored_decimal_is_not_taken_for_typed_text():
    sizes = [Decimal("1.250"), Decimal("2.375"), Decimal("3.125")] * 4
    frame = pd.DataFrame({"size": sizes, "mass": ["3,5", "4,25"] * 6})
    frame.assign(typed=frame["size"].astype(str)).to_parquet("t.parquet")
    content = readers.read("t.parquet", ["mass"], Habits())
    assert Number("size").read(content)[:3].tolist() == [1.25, 2.375, 3.125]
    with pytest.raises(ValueError, match=r"could be 1\.25 or 1250"):
        Number("typed").read(content)


def test_words_for_missing_can_be_added_and_taken_away():
    text = "x,status\n" + "1.5,NA\n-999.0,EU\n2.5,EU\n" * 3
    data = dataset(text, missing=("-999",), not_missing=("NA",))
    assert data.target.levels == ["EU", "NA"]
    assert np.isnan(data.examples.X).sum() == 3


def test_a_workbook_with_a_changed_digit_is_not_read():
    TABLE.to_excel("whole.xlsx", index=False)
    with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("t.xlsx", "w") as stored:
        for name in whole.namelist():
            stored.writestr(name, whole.read(name))
    assert_as_clean(dataset(None, name="t.xlsx"))
    with pytest.raises(ValueError, match=r"t\.xlsx is damaged"):
        dataset(Path("t.xlsx").read_bytes().replace(b">377.19<", b">877.19<"), name="t.xlsx")


def test_a_sheet_with_a_note_is_not_a_table():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame(columns=["See the manual"]).to_excel(book, sheet_name="Notes", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False)
    with pytest.raises(ValueError, match=r"with --target\. Its columns are 'balance'"):
        dataset(None, None, "t.xlsx")


@pytest.mark.parametrize(
    ("span", "cells", "outcome"),
    [
        ((0.03, 0.2), ["5.5%", "0.1%", "NA"], [0.055, 0.001, np.nan]),
        ((0.0, 1.05), ["80%"], [0.8]),
        ((2e3, 4e4), ["$3,000.00", "-$5.50", "($7.00)"], [3000, -5.5, -7]),
        ((3.0, 20.0), ["5.5%"], r"could be 0\.055 or 5\.5"),
        ((0.0, 20.0), ["95%"], r"could be 0\.95 or 95"),
        ((0.1, 0.9), ["0.5%"], r"could be 0\.005 or 0\.5"),
        ((0.03, 0.2), ["5%"] * 5 + ["5"], "'5' is not a percentage"),
        ((12.0, 60.0), ["3 years"], "is not a number"),
        ((2e3, 4e4), ["$30"] * 5 + ["€30"], "'€30' is not a number"),
    ],
)
def test_a_sign_that_was_only_a_workbooks_format(span, cells, outcome):
    pd.DataFrame({"a": cells, "b": 0.5}).to_csv("t.csv", index=False)
    column, table = Number("a", "", span), readers.read("t.csv", ["a"], Habits())
    if isinstance(outcome, str):
        with pytest.raises(ValueError, match=outcome):
            column.read(table)
    else:
        assert_allclose(column.read(table), outcome)


def test_a_zip_with_a_password_is_named():
    TABLE.to_csv("t.csv.zip", index=False)
    content = bytearray(Path("t.csv.zip").read_bytes())
    content[content.rindex(b"PK\1\2") + 8] |= 1  # the flag that says so
    with pytest.raises(ValueError, match=r"t\.csv\.zip cannot be unpacked.*password"):
        dataset(bytes(content), name="t.csv.zip")


def test_damaged_and_ambiguous_containers_are_named():
    for name in "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.zip", "t.xlsx", "t.parquet":
        with pytest.raises(ValueError, match=f"{name} is damaged"):
            dataset(CLEAN, name=name)
    with pytest.raises(ValueError, match="damaged"):
        dataset(gzip.compress(CLEAN.encode())[:-30], name="t.csv.gz")
    with pd.ExcelWriter("t.xlsx") as book:
        loans(9, seed=1).assign(more=1).to_excel(book, sheet_name="2025", index=False)
        TABLE.to_excel(book, sheet_name="2026", index=False)
    with pytest.raises(ValueError, match=r"'2025' and '2026'.*--sheet"):
        dataset(None, name="t.xlsx")
    assert_as_clean(dataset(None, name="t.xlsx", sheet="2026"))


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("a,b\n1.234,x", None, 1.234),
        ("a;b\n1.234;0.5", None, 1.234),
        ("a;b\n1.234;0,5", None, 1234),
        ("a;b\n1,234;0,5", None, 1.234),
        ('a,b\n"1,234",0.5', None, 1234),
        ("a;b\n1.234;x", None, None),
        ('a,b\n"1,234",x', None, None),
        ("a;b;c\n1,234;0,5;0.5", None, None),
        ("a;b\n1.234;x", ",", 1234),
        ("a;b\n1,234;x", ",", 1.234),
        ("a;b\n1 234,5;x", None, 1234.5),
    ],
)
def test_a_mark_that_could_be_either_is_settled_by_the_file_or_the_user(text, decimal, value):
    Path("t.csv").write_text(text)
    table = readers.read("t.csv", ["a"], Habits(decimal=decimal))
    if value is None:
        with pytest.raises(ValueError, match=r"row 2, column 'a'.*could be.*--decimal"):
            Number("a").read(table)
    else:
        assert Number("a").read(table).tolist() == [value]


@seeded
@given(
    st.lists(st.floats(-1e140, 1e140), min_size=1, max_size=8),
    st.sampled_from([",.", ";,", "\t.", "\t,"]),
)
def test_any_numbers_read_back_exactly(values, marks):
    pd.DataFrame({"a": values, "b": 0.5}).to_csv(
        "t.csv", sep=marks[0], decimal=marks[1], index=False
    )
    assert Number("a").read(readers.read("t.csv", ["a"], Habits())).tolist() == values


@settings(seeded, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*'12,;\n\n"x %$(.\0-', "y,a\n", "y;a;b\n", "1,2\n", "3;4;u\n", "NA", "é"]),
        max_size=25,
    )
)
def test_any_text_is_read_or_refused_by_its_name(pieces):
    try:
        outcome = dataset("".join(pieces), target="y").source
    except ValueError as error:
        outcome = str(error)
    assert "t.csv" in outcome


ROWS = np.arange(200)
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("n", ROWS + 1, "numbers or identifies"),
        ("customer", RANDOM.permutation(300)[:200] + 5000, "numbers or identifies"),
        ("account", RANDOM.integers(10**9, 10**10, 200), "numbers or identifies"),
        ("PatientID", RANDOM.integers(0, 10**6, 67).repeat(3)[:200], "identifiers"),
        ("ticket", [f"A/{k}" if k % 4 else 1000 + k for k in ROWS], "identifiers"),
        ("remark", [f"the parcel came {k % 20} days late and was wet" for k in ROWS], "free text"),
        ("day", [f"2026-01-{1 + k % 9:02}" for k in ROWS], "dates"),
        ("same", ["x"] * 200, "only one value"),
        ("void", [""] * 200, "empty"),
        ("year", ROWS + 1820, Number),
        ("price", RANDOM.permutation(10**6)[:200], Number),
        ("body mass index", RANDOM.integers(18, 40, 200), Number),
        ("paid", ROWS % 7, Number),
        ("share", [f"{k}%" for k in ROWS % 90], Number),
        ("store_id", ROWS % 8, Category),
        ("patient_id", ROWS % 25, "identifiers"),
        ("Unnamed: 0", ROWS**2, "identifiers"),
        ("用户ID", RANDOM.permutation(10**6)[:200], "identifiers"),
        ("CUSTID", RANDOM.permutation(10**6)[:200], "numbers or identifies"),
        ("n", np.sort(RANDOM.permutation(10**4)[:200]), "numbers or identifies"),
        ("dose", ROWS * 5, Number),
        ("amount paid", RANDOM.integers(10**7, 10**8, 200), Number),
        ("agents", ["007", *RANDOM.integers(0, 900, 199)], Number),
        ("area", [f"{k / 2} m²" for k in ROWS], Number),
        ("cost", [f"USD {k}.50" if k % 2 else f"USD ({k}.50)" for k in ROWS], Number),
        ("zone", [f"{k % 5:05}" for k in ROWS], Category),
        ("children", [["0", "1", "2", "3+"][k % 4] for k in ROWS], Category),
        ("ticked", ["x" * (k % 2) for k in ROWS], Category),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_column_is_taken_for(name, values, use):
    table = pd.DataFrame({name: values, "x": np.sin(ROWS), "status": ROWS % 2}).to_csv(index=False)
    decision = dataset(table).decisions[0]
    if isinstance(use, str):
        assert decision.column is None
        assert use in decision.reason
    else:
        assert isinstance(decision.column, use)


AGES = 20 + np.random.default_rng(0).permutation(46)[:30]


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("age", AGES, "number"),
        ("age", np.sort(AGES), "number"),
        ("Alter", AGES, "number"),
        ("Alter", np.sort(AGES), "ask"),
        ("n", np.arange(1, 31), "left out"),
        ("n", AGES.argsort(), "left out"),
        ("pupil", np.arange(101, 131), "left out"),
        ("customer", AGES + 5000, "left out"),
    ],
)
def test_a_small_tables_quantity_need_not_repeat(name, values, use):
    table = pd.DataFrame({name: values, "x": np.sin(AGES), "status": AGES > 42}).to_csv(index=False)
    if use == "ask":
        with pytest.raises(ValueError, match=r"'Alter' runs in order.*--ignore or --number"):
            dataset(table)
    else:
        assert (name in dataset(table).layout.names) == (use == "number")


def test_a_count_is_not_taken_for_classes():
    def target(name, task=None):
        table = pd.DataFrame({"x": np.sin(ROWS), name: 1 + ROWS % 30})
        return dataset(table.to_csv(index=False), name, task=task).target

    assert isinstance(target("days"), Number)
    assert isinstance(target("Class"), Category)
    assert isinstance(target("y", "classification"), Category)
    with pytest.raises(ValueError, match=r"from 1 to 30, which could be classes or a q.*--task"):
        target("y")


def test_a_few_levels_are_named():
    decision = dataset(TABLE.assign(rate=["Yes", "yes", "Y"] * 20).to_csv(index=False)).decisions[1]
    assert decision.reason == "2 levels: 'Yes', 'Y'"


def test_the_user_has_the_last_word_on_a_column():
    text = with_line("unpaid,1.5,Harbour,good")
    assert (
        np.isnan(dataset(text, missing=("Unpaid",)).examples.X).sum()
        == TABLE.isna().sum().sum() + 1
    )
    assert "balance" not in dataset(text, kinds={"Balance": "ignore"}).layout.names
    assert isinstance(dataset(text, kinds={"balance": "category"}).decisions[0].column, Category)
    assert "column 1" in dataset(TABLE.to_csv(), kinds={"column 1": "number"}).layout.names


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (ROWS % 2 * 2.5, ["0.0", "2.5"]),
        (ROWS % 26 + 1, list(map(str, range(1, 27)))),
        (["+", "-"] * 100, ["+", "-"]),
        (["None", "Apnea", "NA", "None"] * 50, ["None", "Apnea"]),
        (["AA", "Aa", "Aa", "aa"] * 50, ["Aa", "AA", "aa"]),
        (["1", "1.0", "0", "0"] * 50, ["1", "0"]),
        (ROWS % 5 / 2, None),
        (RANDOM.poisson(9, 200), None),
        ([f"${k:,}.50" for k in ROWS * 700], None),
    ],
)
def test_what_a_target_asks_for(values, levels):
    target = dataset(pd.DataFrame({"x": np.sin(ROWS), "status": values}).to_csv(index=False)).target
    assert getattr(target, "levels", None) == levels


def test_rows_that_are_left_out_are_listed():
    data = dataset(with_line("1,1.5,Harbour,") + "\n,,,late\nSum,3,,\n")
    assert {reason: rows.tolist() for reason, rows in data.left_out.items()} == {
        "a total": [64],
        "no target": [6],
        "nothing but a target": [63],
    }


def shops():
    """Groups of unequal size. A firm called Total is in two of them, and is the last row."""
    rng = np.random.default_rng(0)
    names = [f"s{k}" for k in range(40)]
    names[3], names[20], names[39] = "Total Wine", "Sum Ting", "Total"
    return pd.DataFrame(
        {
            "shop": names,
            "region": np.repeat(list("ABCDE"), [12, 1, 9, 3, 15]),
            "staff": rng.integers(1, 9, 40),
            "sales": rng.uniform(2000, 9000, 40).round(2),
        }
    )


def summed(rows, label, how="sum"):
    return pd.DataFrame([{"region": label, **rows[["staff", "sales"]].agg(how)}])


SHOPS = shops()
GROUPS = [group for _, group in SHOPS.groupby("region")]
SUBTOTALS = [[group, summed(group, f"Region {k} Total")] for k, group in enumerate(GROUPS)]
WITH_TOTALS = {
    "none": [[SHOPS]],
    "below": [*SUBTOTALS, [summed(SHOPS, "Grand Total")]],
    "above": [*(pair[::-1] for pair in SUBTOTALS), [summed(SHOPS, "Grand Total")]],
    "with averages": [
        [SHOPS[part], summed(SHOPS[part], "Total"), summed(SHOPS[part], "Average", "mean")]
        for part in (slice(15), slice(15, 40))
    ],
    "no label": [[group, summed(group, "")] for group in GROUPS],
    "a pivot table": [*([summed(group, "A"), group] for group in GROUPS), [summed(SHOPS, "All")]],
    "one label": [[group, summed(group, "Subtotal")] for group in GROUPS],
    "nested": [*SUBTOTALS[:3], [summed(SHOPS[:22], "North total")], *SUBTOTALS[3:]],
    "rounded": [[group, summed(group, "小计").round()] for group in GROUPS],
    "not the last group": [*SUBTOTALS[:3], GROUPS[3:]],
    "first": [[summed(SHOPS, "Total"), SHOPS]],
    "averages": [
        [SHOPS[k : k + 10], summed(SHOPS[k : k + 10], f"{k} Average", "mean")]
        for k in (0, 10, 20, 30)
    ],
    "a footer": [
        [SHOPS, *(summed(SHOPS, how, how) for how in ("sum", "max", "min", "mean", "median"))]
    ],
    "a footer of other words": [
        [SHOPS, pd.DataFrame({"shop": ["Summe", "Vorjahr", "Ziel"], "sales": [9e5, 4000, 5000]})]
    ],
}


@pytest.mark.parametrize("name", WITH_TOTALS)
def test_totals_are_left_out_and_nothing_else_is(name):
    table = pd.concat([part for parts in WITH_TOTALS[name] for part in parts])[list(SHOPS)]
    assert_array_equal(dataset(table.to_csv(index=False), "sales").examples.y, SHOPS["sales"])


@pytest.mark.parametrize("seed", range(5))
def test_levels_called_total_and_average_are_data(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 4, (300, 2)), columns=["visits", "status"])
    table["kind"] = rng.choice(["Total", "Partial", "Average"], 300)
    table["cost"] = rng.integers(1, 200, 300) * np.where(table["kind"] == "Total", 2, 1)
    table["trial"], table["pair"] = np.arange(300) % 4, rng.random(150).repeat(2)
    for first in range(0, 300, 60):
        assert not dataset(table[first:][: 12 + first // 4].to_csv(index=False)).left_out
    assert not dataset(table.to_csv(index=False)).left_out


@pytest.mark.parametrize("columns", [1, 7])
def test_the_encoder_agrees_with_scikit_learns_steps(columns):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(5, 3, (300, 2)), np.full(300, 0.1), rng.integers(0, 60, (300, columns))]
    )
    X[rng.random(X.shape) < 0.1] = np.nan
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), slice(3)),
        (OneHotEncoder(handle_unknown="ignore"), slice(3, None)),
        sparse_threshold=0,
    )
    expected = np.hstack([steps.fit(X[:100]).transform(X), np.isnan(X[:, :3])])
    found = Encoder(np.arange(X.shape[1]) >= 3).fit(X[:100]).transform(X)
    assert_allclose(pairwise_distances(found), pairwise_distances(expected), atol=1e-6)
