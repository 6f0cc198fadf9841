package report

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

func TestCIMResourcesHaveTheUnitsOfTheClass(t *testing.T) {
	read := snapshot.Resources{
		Known:       snapshot.FigureDescriptors | snapshot.FigureMemory | snapshot.FigureFaults | ResourceExtras,
		Descriptors: 1, VirtualBytes: 2, Counters: snapshot.Counters{MinorFaults: 5, MajorFaults: 3},
		Extras: &snapshot.Extras{
			CommittedBytes: 3 << 10, PeakResidentBytes: 4 << 10, PeakCommittedBytes: 5 << 10, PeakVirtualBytes: 6, PrivateBytes: 7,
			Reads: snapshot.Transfers{Operations: 9, Bytes: 12}, Writes: snapshot.Transfers{Operations: 10, Bytes: 13},
			OtherIO: snapshot.Transfers{Operations: 11, Bytes: 14},
		},
	}
	denied := snapshot.Resources{Known: snapshot.FigureDescriptors, Extras: &snapshot.Extras{}}
	c := Census{Processes: []Process{{Resources: ResourcesOf(&read)}, {Resources: ResourcesOf(&denied)}, {}}}

	text, _ := c.Encode(FormatCIMCSV, Selection{}, false)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"1,2,3,4,5,6,7,8,9,10,11,12,13,14", "0,,,,,,,,,,,,,", ",,,,,,,,,,,,,"} {
		if got := strings.Join(rows[i+1][11:], ","); got != want {
			t.Errorf("process %d has %s, want %s", i, got, want)
		}
	}

	text, _ = c.Encode(FormatCIMJSON, Selection{}, false)
	var list []map[string]json.RawMessage
	if err := json.Unmarshal(text, &list); err != nil {
		t.Fatal(err)
	}
	for column := 11; column < len(rows[0]); column++ {
		if name := rows[0][column]; string(list[0][name]) != rows[1][column] || string(list[2][name]) != "null" {
			t.Errorf("%s is %s and %s in JSON, want %s and null", name, list[0][name], list[2][name], rows[1][column])
		}
	}
}

func TestThePrivateWorkingSetIsAResource(t *testing.T) {
	read := snapshot.Resources{Known: ResourceExtras, Extras: &snapshot.Extras{PrivateResidentBytes: 15}}
	if text, err := json.Marshal(ResourcesOf(&read)); err != nil || !strings.Contains(string(text), `"private_resident_bytes":15,`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestCellIsNeverAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1": `"'=1"`, "+1": `"'+1"`, "-bash": `"'-bash"`, "@a": `"'@a"`, "\t=1": `"'\t=1"`, "\r=1": `"'\r=1"`,
		"": `""`, `C:\a "b"=1`: `"C:\a ""b""=1"`,
	} {
		if got := cell(&text); got != want {
			t.Errorf("cell(%q) = %s, want %s", text, got, want)
		}
	}
}
