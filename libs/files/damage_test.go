package files_test

import (
	"testing"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/wick/wick/libs/files"
	"github.com/wick/wick/libs/rddtest"
)

func TestBytesThatAreNotInTheEncodingMakeABadRow(t *testing.T) {
	type row struct{ Name string }
	s, dir := rddtest.Session(t), t.TempDir()
	wide := func(text string) string {
		return encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), text)
	}
	const halfAPair = "\x3d\xd8"
	for _, damaged := range []string{
		wide("Ada") + halfAPair + wide(",x\n"),
		wide("Ada,x") + "y",                   // cut inside a character
		wide("Ada,x") + wide("y\nBo,z\n")[1:], // a lost byte hides the later rows in a cell that is not read
	} {
		_, err := tryRead(s, files.CSV[row], save(t, dir, "input", wide("\ufeffname,note\n")+damaged))
		wantMention(t, err, "line 2", "not valid in the file's encoding")
	}
	_, err := tryRead(s, files.JSONL[row], save(t, dir, "input", wide("\ufeff"+`{"Name":"`)+halfAPair+wide(`"}`)))
	wantMention(t, err, "line 1", "not valid in the file's encoding")

	name := encoded(t, japanese.ShiftJIS, "東京")
	_, err = tryRead(s, files.CSV[row], save(t, dir, "input", "name\n"+name+"\n"+name[:3]+" \n"), files.Encoding("shift_jis"))
	wantMention(t, err, "line 3", "files.Encoding")

	wantEqual(t, mustRead(t, s, files.CSV[row], save(t, dir, "input", "name\n\ufffd\n")), []row{{"\ufffd"}})
}

func TestAHeaderInsideAFileIsABadRow(t *testing.T) {
	type texts struct{ Name, Age string }
	type lone struct{ Name string }
	const wide, narrow = "name,age\nAda,36\n", "name\nAda\n"
	s, dir := rddtest.Session(t), t.TempDir()
	for _, joined := range []string{wide + wide, "\ufeff" + wide + "\ufeff" + wide} {
		_, err := tryRead(s, files.CSV[texts], save(t, dir, "input", joined), files.SplitSize(10))
		wantMention(t, err, "line 3", "repeats the header")
	}
	_, err := tryRead(s, files.CSV[lone], save(t, dir, "input", narrow+"\ufeff"+narrow))
	wantMention(t, err, "line 3", "repeats the header")
	wantEqual(t, mustRead(t, s, files.CSV[lone], save(t, dir, "input", narrow+narrow)), []lone{{"Ada"}, {"name"}, {"Ada"}})
}

func TestARecordThatSpellsTheHeaderIsReadBack(t *testing.T) {
	type texts struct{ Name, Age string }
	s, out, records := rddtest.Session(t), t.TempDir()+"/out", []texts{{"Name", "Age"}}
	_, err := tryWrite(s, files.WriteCSV, records, out)
	must(t, err)
	wantEqual(t, mustRead(t, s, files.CSV[texts], out), records)
}
