package fileio

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"unicode/utf16"
)

// Text with zeros in it is the nearest to the lengths with which Hadoop's files start.
func TestTextIsNeverTakenForCompressed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabets := [][]rune{[]rune("id,name 12\n\t./x^"), []rune("id, \n行本名前語說한글"), []rune("ab ,\nÀāЖ😀é")}
	for i := range 5000 {
		alphabet, runes := alphabets[i%len(alphabets)], make([]rune, 1+random.IntN(2*SniffBytes))
		for j := range runes {
			runes[j] = alphabet[random.IntN(len(alphabet))]
		}
		var big, little []byte
		for _, unit := range utf16.Encode(runes) {
			big, little = binary.BigEndian.AppendUint16(big, unit), binary.LittleEndian.AppendUint16(little, unit)
		}
		for _, text := range []string{string(runes), "name\x00" + string(runes), string(big), string(little), "\xfe\xff" + string(big)} {
			if got := CompressionIn([]byte(text[:min(len(text), SniffBytes)])); got != Uncompressed {
				t.Fatalf("%.40q is taken for %s", text, got)
			}
		}
	}
}
