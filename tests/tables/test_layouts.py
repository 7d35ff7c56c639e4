import pytest

from binstan.common.errors import InputError
from binstan.reading import read_table, read_tables

ONE = {"": "0:10=1 10:inf=2"}
TWO = {"M": "0:10=1 10:inf=2", "F": "0:10=3 10:inf=4"}
CODES = ["1=0-9", "2=10+", "9=Refused"]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("lower,upper,count|10,,2|0,10,1", {}, ONE),
        ("bin_min,bin_max,n|-,-,-|0,9,1|10,NA,2|Total,,3", {}, ONE),
        ("a,b,c|0,10,1|10,inf,2", {"bins": "a,b"}, ONE),
        ("0,5,1|5,10,2|10,20,3", {}, {"": "0:5=1 5:10=2 10:20=3"}),
        ("0-9,1|10+,2", {}, ONE),
        ('"","x","Freq"|"1","[0,10)",1|"2","[10,Inf)",2', {}, ONE),
        ("Ages 2016-2020||age,n|0-9,1||10+,2||Source: a survey, 2020", {}, ONE),
        ('age,n|0-9,1|10+,2|1,"A footnote, numbered."', {}, ONE),
        ("age,n,percent,cumulative n,mean|0-9,1,33,1,4|10+,2,67,3,20", {}, ONE),
        ("age,n,lower,upper|0-9,1,30,50|10+,2,60,80", {}, ONE),
        ("age,n|0-9,1|10+,2|0+,3", {"rows": "2-3"}, ONE),
        ("age,n|0-9,1|10+,2|0+,3", {"ignore": "0+"}, ONE),
        ("age,n|0-9,1|10+,2|Other,0", {}, ONE),
        ("age,n|0-9,1|10+,2|Refused,5|Total,8", {}, ONE),
        ("age,n|young,1|old,2", {"label": ["young=0-9", "old=>=10"]}, ONE),
        ("code,n|1,1|2,2|9,4", {"label": CODES}, ONE),
        ("id,answer|7,2|8,1|6,2|5,9", {"label": CODES, "bins": "answer"}, ONE),
        ("Survey of the year||answer|10+|0-9|10+|Don't know", {}, ONE),
        ("id,size,answer|1,30,10+|2,45,0-9|3,31,10+", {}, ONE),
        ("0-9,10+|1,2", {}, ONE),
        ("age,M,F|0-9,1,3|10+,2,4", {}, TWO),
        (",M,,F,|age,n,%,n,%|0-9,1,33,3,43|10+,2,67,4,57", {}, TWO),
        (",Count,Count|age,M,F|0-9,1,3|10+,2,4", {}, TWO),
        ("sex,age,xyz|M,0-9,1|F,10+,4|M,10+,2|F,0-9,3", {}, TWO),
        ("code,sex,age,n|1,M,0-9,1|1,M,10+,2|2,F,0-9,3|2,F,10+,4", {}, TWO),
        ("sex,age,n|M,0-9,1|,10+,2|F,0-9,3|,10+,4|Grand Total,,10", {}, TWO),
        ("age,n|M,|0-9,1|10+,2|F,|0-9,3|10+,4", {}, TWO),
        ("M|age,n|0-9,1|10+,2||F|age,n|0-9,3|10+,4", {}, TWO),
        ("sex,age|M,10+|M,0-9|M,10+" + "|F,0-9" * 3 + "|F,10+" * 4, {"by": "sex"}, TWO),
        ("A title|sex,0-9,10+,Total|M,1,2,3|F,3,4,7||Note: made up", {}, TWO),
        ("sex,age_0_9,age_10_plus|M,1,2|F,3,4", {}, TWO),
        ("sex,0-9,,10+,|,n,%,n,%|M,1,33,2,67|F,3,43,4,57", {}, TWO),
        ("M,,F,|0-9,10+,0-9,10+|1,2,3,4", {}, TWO),
        ("sex,0-9,10+,other|M,1,2,9|F,3,4,9", {"ignore": "other"}, TWO),
        ("age,2020,2021|0-9,1,3|10+,2,4", {"count": "2020"}, {"2020": ONE[""]}),
        ("age,0-9,10+|18-24,1,2|25+,3,4", {"by": "age", "group": "18-24"}, {"18-24": ONE[""]}),
        ("fips,0-9,10+|01001,1,2", {}, {"01001": ONE[""]}),
        ("s,year,age,n|A,1,0-9,1|A,1,10+,2|A,2,0+,5|B,1,0+,6|B,2,0-9,1|B,2,10+,2|C,1,0-9,1|C,1,10+,2"
         "|C,2,0-4,1|C,2,5-9,1|C,2,10-19,1|C,2,20+,1", {"group": "A / 1"}, {"A / 1": ONE[""]}),
        ("x|2.5|1|2.50", {}, {"": "1:1=1 2.5:2.5=2"}),
        ("id,x|1,2.5|2,1|3,2.5|Total,6", {}, {"": "1:1=1 2.5:2.5=2"}),
        ("goals,matches|0,5|1,7|3,2", {}, {"": "0:0=5 1:1=7 3:3=2"}),
        ("site,0,1,2+|A,5,7,2", {}, {"A": "0:1=5 1:2=7 2:inf=2"}),
        ("age,n|0,5|1,7", {}, {"": "0:1=5 1:2=7"}),
        ("Bin,Frequency|10,1|20,5|More,2", {"edges": "upper"}, {"": "-inf:10=1 10:20=5 20:inf=2"}),
        ("drug,<=0.5,1,2,>=4|a,1,2,3,4", {"edges": "upper"},
         {"a": "-inf:0.5=1 0.5:1=2 1:2=3 2:inf=4"}),
        ("mid,n|5,1|15,5", {"edges": "middle"}, {"": "0:10=1 10:20=5"}),
        ("x,n|0-9,1|20-29,-|30+,2", {"blanks": "zero"}, {"": "0:10=1 10:20=0 20:30=0 30:inf=2"}),
    ],
)  # fmt: skip
def test_layouts(write, brief, text, options, expected):
    tables = read_tables(write(text), **options)
    assert [(name, brief(table)) for name, table in tables.items()] == list(expected.items())


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("lower,upper,count|0,25,4|25,50,-1", {}, "Row 3, column 3 .*negative"),
        ("lower,upper,count|0,25,abc|25,50,7", {}, "Row 2.*'abc' is not a number"),
        ("lower,upper,count|0,25,|25,50,7", {}, "Row 2.*blank.*--blanks zero"),
        ("lower,upper,count|0,25,1|50,25,7", {}, "Row 3.*reversed"),
        ("lower,upper,count|#DIV/0!,25,1|25,50,7", {}, "Row 2.*#DIV/0!"),
        ("lower,upper,count|0,25,0", {}, "empty"),
        ("lower,upper,count", {}, "empty"),
        ("", {}, "empty"),
        ("x,n|0-9,(X)|10+,<5", {}, "Row 2.*suppressed"),
        ("x,n|0-9,1O|10+,5", {"blanks": "zero"}, "'1O' is not a number"),
        ("x,n|Other,4|0-9,1|10+,2", {}, "Row 2.*'Other'"),
        ("x,n|0-9,20|10+,76|Total,100", {}, "add up to 96.*4 are missing"),
        ("x,n|0-9,1|10+,2|0-9,3", {}, "Rows 2 .* and 4 .*--by"),
        ("x,n|0-9,1,200|10+,3", {}, "Row 2 has more cells"),
        ('x,n|0-9,1|10+,"3|20+,4', {}, "never closed"),
        ("x;n|0-9;1.000|10+;250", {}, "whether 1.000 is 1000 or 1.*--decimal"),
        ("x;n|0-9;1,000|10+;250", {}, "--decimal"),
        ("x,cumulative n|0-9,1|10-19,5|20+,3", {}, "Row 4.*running total"),
        ("x,a,b|0-9,1,1|10-19,2,3|20+,4,7", {}, "--count"),
        ("size,count|low,5|high,2", {}, "--label"),
        ("height,score|170,60|180,70", {}, "--bins"),
        ("x,weight|0-9,1.5|0-9,0.5|10+,1", {}, "--weights"),
        ("x,w|0-9,1.5|0-9,-1|10+,1", {"weights": "w"}, "Row 3.*weight -1"),
        ("x|0-4|5-9|0-4|99", {}, "hole.*'99'"),
        ("a,b,n|18-24,<10,1|25+,10+,2", {}, "Several columns.*--bins"),
        ("age,0-9,10+|18-24,1,2|25+,3,4", {}, "--bins across"),
        ("s,0-9,10+,other|M,1,2,9", {}, "column 4 .*'other'"),
        ("s,0-9,10+,0+|M,1,2,3", {}, "columns '0-9' and '0\\+' overlap"),
        ("x,M,F|0-9,1,3|10+,2,4", {}, "2 tables: 'M', 'F'.*--group"),
        ("x,M,F|0-9,1,3|10+,2,4", {"group": "Z"}, "no table 'Z'"),
        ("x,n|0-9,1|10+,2", {"count": "k"}, "--count: there is no column 'k'"),
        ("x,n|0-9,1|10+,2", {"rows": "9-2"}, "--rows"),
        ("x,n|0-9,1|10+,2", {"label": "0-9"}, "LABEL=2-50"),
        ("x,n|0-9,1|10+,2", {"label": "0-9=few"}, "cannot read 'few'"),
        ("x,n,mean|0-9,1,4|10+,2,12", {"mean": "mean"}, "differs.*--bin-means"),
    ],
)
def test_nothing_is_guessed(write, text, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "x,percent|0-9,20|10+,80",
        "x,n|0-9,20%|10+,80%",
        "Percent distribution|x,2020|0-9,20|10+,80",
        "x,value,unit|0-9,20,%|10+,80,%",
        "x,share,n|0-9,20,500|10+,80,500",
        "x,y|0-9,20|10+,80|Total,52000",
        "x,mass (g)|0-9,20|10+,80",
        "x,n|0-9,20.5|10+,82",
    ],
)
def test_what_is_not_a_sample_size(write, text):
    with pytest.raises(InputError, match="--n"):
        read_table(write(text)).sample_counts()
    assert read_table(write(text), n="1,000").sample_counts() == pytest.approx([200, 800])


def test_settings_from_columns_and_rows(write):
    text = "id,x,pct,size,avg,d|a,0-9,20,50,11,2|a,10+,80,50,11,2|b,0-9,60,90,8,3|b,10+,40,90,8,3"
    table = read_table(write(text), group="b", n="size", mean="avg", deff="d", mean_se=0.5)
    assert (table.sample_counts().tolist(), table.mean, table.mean_se) == ([18, 12], 8, 0.5)
    by_row = read_tables(write("x,A %,B %|0-9,20,60|10+,80,40|Interviews,50,90"), n="Interviews")
    assert [table.n for table in by_row.values()] == [50, 90]


@pytest.mark.parametrize(
    ("text", "z"),
    [
        ("x,estimate,moe|0-9,100,30|10+,300,30", 1.644854),
        ("x,n,Margin of error (95%)|0-9,100,±30|10+,300,±30", 1.959964),
        ("s,0-9,0-9 SE,10+,10+ SE|a,100,30,300,30", 1),
    ],
)
def test_margins_match_the_variance_of_a_share(write, text, z):
    expected = 0.25 * 0.75 / (30 / z / 400) ** 2
    assert read_table(write(text)).sample_counts().sum() == pytest.approx(expected, rel=1e-6)


def test_one_bad_table_leaves_the_others_readable(write, brief):
    tables = read_tables(write("g,x,n|M,0-9,1|M,10+,2|Z,0-9,x|Z,10+,2|F,0-9,3|F,10+,4"))
    assert list(tables) == ["M", "Z", "F"] and "Z" in tables
    assert {name: brief(tables[name]) for name in TWO} == TWO
    with pytest.raises(InputError, match="Table 'Z': Row 4"):
        tables["Z"]


def test_a_wide_row_without_counts_is_named_and_says_why(write):
    tables = read_tables(write("place,0-9,10+|A,,|B,1,2"))
    assert (list(tables), tables.empty) == (["B"], ("A",))
    with pytest.raises(InputError, match="Table 'A': Row 2.*blank"):
        tables["A"]


def test_summary_of_what_is_left_out(write):
    path = write("place,0-9,10+,Refused|A,1,2,5|B,1,2,6")
    assert read_tables(path).left_out_summary() == [
        "Left out: 'Refused' (in 2 tables): a non-answer."
    ]
    assert read_tables(path, group="B").left_out_summary() == [
        "Left out: 'Refused' (6): a non-answer."
    ]
