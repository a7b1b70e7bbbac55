import csv
import io
import random

import pytest

HEADER = "id,lower,upper,size"
CLEAN = f"{HEADER}\na,0,2,1024\nb,1,3,1048576\nc,2,4,7\n"


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.rstrip(),
        CLEAN.replace(HEADER, "ID,Lower,UPPER,Size"),
        CLEAN.replace(HEADER, "# Buffer ID,begin,upper,size"),
        'Buffers of the 12" run\nby id, size\n\n' + CLEAN + "# end\n",
        "// decode, layer 3\n" + CLEAN,
        "[run 3] sizes, in bytes;;;\r\n;;;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1024", "1024,00"),
        CLEAN.replace("1024", "1024.0").replace("1048576", "1.048576E+06"),
        CLEAN.replace("1024", "1\u202f024").replace("1048576", '"1,048,576.00"'),
        '"size","upper","id","lower"\n"1024","2","a","0"\n1048576,3,b,1\n7,4,c,2\n',
        "id,start,end,size\na,0,1,1024\nb,1,2,1048576\nc,2,3,7\n",
        ",id,lower,upper,size,hint,gaps,alignment\n0,a,0,2,1024,-1,,1\n1,b,1,3,1048576,-1,,1\n2,c,2,4,7\n",
    ],
)
def test_other_ways_to_save_the_same_rows(cli, write, text):
    assert cli("plan", write(text)).stdout == cli("plan", write(CLEAN)).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1024", '"1,024"'), 'line 2: column "size": "1,024" is ambiguous'),
        (CLEAN.replace("1024", "1,024"), "ambiguous"),
        (CLEAN.replace("1024", "1,024").replace("\n", ",,\n"), "ambiguous"),
        (f"{HEADER},offset\na,0,2,1,024,\n", "ambiguous"),
        (f"{HEADER},offset\na,0,2,1,024\n", '"1,024" is ambiguous'),
        (f"{HEADER},note\na,0,12,000,8\n", '"12,000" is ambiguous'),
        (CLEAN.replace(",", ";").replace("1024", "1.024"), '"1.024" is ambiguous'),
        (CLEAN.replace(",", ";").replace("1024", "1,024"), '"1,024" is ambiguous'),
        (CLEAN.replace("1024", "1.000"), "ambiguous"),
        (CLEAN.replace("1024", "1.05E+06"), "rounded"),
        (CLEAN.replace("1024", "1.024.0"), "not a whole number"),
        (CLEAN.replace("1024", "10.5"), "not a whole number"),
        (CLEAN.replace("1024", "-1"), "negative"),
        (CLEAN.replace("1024", str(2**64)), "overflows"),
        (CLEAN.replace(",7", ""), 'line 4: column "size": the value is missing'),
        (CLEAN.replace("c,", "a,"), 'line 4: duplicate id "a"'),
        (CLEAN.replace("a,0", "a,5"), "upper 2 is before lower 5"),
        (CLEAN.replace("b,", '"b,'), "line 3: a quote is never closed"),
        (CLEAN.replace(",size", ""), 'no column "size"'),
        (f"{HEADER},end\n", '"upper" and "end" are the same column'),
        (f"{HEADER},alignmnet\n", 'did you mean "alignment"'),
        (f"{HEADER},alignment\na,0,1,1,0\n", "at least 1"),
        (f"{HEADER},hint\na,0,1,1,0\n", 'column "hint"'),
        (f"{HEADER},gaps\na,0,9,1,2-3\n", 'column "gaps"'),
        (f"id,start,end,size\na,0,{2**63 - 1},1\n", 'column "end"'),
    ],
)
def test_refusals(cli, write, text, message):
    assert message in cli.refusal("plan", write(text))


def test_a_column_of_notes_is_named_and_passed_over(cli, write):
    done = cli("plan", write(f"{HEADER},note\na,0,1,8,first\n"))
    assert done.stdout == f"{HEADER},offset\na,0,1,8,0\n"
    assert 'column "note"' in done.stderr


def test_a_note_that_may_be_the_end_of_a_number_is_warned_of_once(cli, write):
    done = cli("plan", write(f"{HEADER},note\na,0,2,1,024\nb,0,2,1,025\n"))
    assert done.stderr.count("ambiguous") == 1 and 'line 2: "1,024" is ambiguous' in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER},offset\na,000,002,001,024\nb,100,102,001,024\n",
        f"{HEADER},offset\na,0,2,1, 024\n",
        "lower,upper,size,id,offset\n0,2,1,024,24\n",
    ],
)
def test_leading_zeros_that_split_no_number(cli, write, text):
    done = cli("plan", write(text))
    assert {(row["size"], row["offset"]) for row in rows(done.stdout)} == {("1", "24")} and "ambig" not in done.stderr


@pytest.mark.parametrize("length", [63, 64, 65, 4159, 4160, 4161, 9000])
def test_a_long_cell_ends_at_its_delimiter(cli, write, length):
    names = [letter * length for letter in "abc"]
    text = "size,lower,upper,id\r" + "".join(f"8,0,1,{name}\r" for name in names)
    assert [row["id"] for row in rows(cli("plan", write(text)).stdout)] == names


def test_a_row_of_totals_is_warned_of(cli, write):
    assert "row of totals" in cli("plan", write(CLEAN + "Total,3,9,1049607\n")).stderr
    assert "warning" not in cli("plan", write(CLEAN + "Total,3,9,64\n")).stderr


def test_alignments_and_pins_are_honoured(cli, write):
    planned = rows(cli("plan", write(f"{HEADER},alignment,offset\na,0,2,10,1,5\nb,0,2,10,7,\n")).stdout)
    assert [(row["offset"], row["alignment"]) for row in planned] == [("5", "1"), ("21", "7")]


def test_ids_stay_text_and_read_back(cli, write, tmp_path):
    ids = ["=1+1", "+a", "-b", "@c", "\t=d", " =e", "'g", 'h"i', "j,k", "l\nm", " n ", "007", "#o", "é"]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([HEADER.split(","), *([name, 0, 1, 1] for name in ids)])
    output = tmp_path / "out.csv"
    cli("plan", write(text.getvalue()), "-o", output)
    assert not [row for row in rows(output.read_text()) if row["id"].lstrip(" ")[0] in "=+-@\t"]
    assert [tensor["name"] for tensor in cli.json("tensors", output)["tensors"]] == ids
    guarded = f"{HEADER},offset\n''=f,0,1,1,0\n"
    assert cli.json("tensors", write(guarded))["tensors"][0]["name"] == "'=f"
    assert cli("plan", write(guarded)).stdout == guarded


@pytest.mark.parametrize("seed", range(5))
def test_the_chain_of_tasks_has_exactly_the_rows_conflicts(cli, write, seed):
    generator = random.Random(seed)
    lives = [(start, start + generator.randrange(6)) for start in (generator.randrange(-9, 30) for _ in range(40))]
    path = write(HEADER + "\n" + "".join(f"{i},{lower},{upper},1\n" for i, (lower, upper) in enumerate(lives)))
    stored = path.with_suffix(".swg")
    cli("build", path, "-o", stored)
    chained = [(int(row["lower"]), int(row["upper"])) for row in rows(cli("plan", stored).stdout)]

    def conflicts(spans):
        return [[max(a[0], b[0]) < min(a[1], b[1]) for a in spans] for b in spans]

    assert conflicts(chained) == conflicts(lives)


@pytest.mark.parametrize("align", [1, 16])
@pytest.mark.parametrize("seed", range(5))
def test_every_command_gives_rows_the_same_offsets(cli, write, seed, align):
    generator = random.Random(seed)
    text = f"{HEADER},alignment,offset\npinned,0,9,5,1,32\nnever,3,3,9000,1,\n"
    for i in range(30):
        lower = generator.randrange(30) ** 2
        upper, size = lower + generator.randrange(200), generator.randrange(99)
        text += f"{i},{lower},{upper},{size},{generator.choice([1, 64])},\n"
    options = [write(text), "--align", align, "--effort", "fast"]
    planned = rows(cli("plan", *options).stdout)
    # A row that is never live takes no heap, so it has no offset there.
    offsets = [None if row["lower"] == row["upper"] and row["size"] != "0" else int(row["offset"]) for row in planned]
    assert [tensor["offset"] for tensor in cli.json("tensors", *options)["tensors"]] == offsets
