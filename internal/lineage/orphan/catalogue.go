package orphan

import (
	_ "embed" // for the catalogue
	"fmt"
	"sync"

	"github.com/proctreeexporter/proctree_exporter/internal/config"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/fact"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/match"
	"github.com/proctreeexporter/proctree_exporter/internal/proc/system"
	"github.com/proctreeexporter/proctree_exporter/snapshot"
)

// Class is what the config or the catalogue knows a program to be.
type Class uint8

// The classes.
const (
	Unlisted         Class = iota
	ConfiguredIgnore       // never an orphan
	Infrastructure         // never an orphan
	Multiplexer            // never an orphan, but a leak if run finds it
	Agent                  // a daemon that is not reported until there are many
	Daemon                 // abandoned only if no client can reach it any more
	ConfiguredDaemon       // never abandoned
	Worker                 // abandoned when it is orphaned, unless someone told it to stay
	ConfiguredWorker       // abandoned whenever it is orphaned
	// Undecided means that a rule may protect the process, but a detail that the rule needs could not be read.
	Undecided
)

// NeverOrphan reports whether the program is meant to outlive its parent, and is not even listed as an orphan.
func (c Class) NeverOrphan() bool {
	return c == ConfiguredIgnore || c == Infrastructure || c == Multiplexer
}

// IsWorker reports whether the program is of no use without its parent.
func (c Class) IsWorker() bool { return c == Worker || c == ConfiguredWorker }

// Protection says why a process of this class must not be ended on a guess. It is empty for the other classes.
func (c Class) Protection() string {
	return map[Class]string{
		ConfiguredIgnore: "orphans.ignore lets it stay",
		Infrastructure:   "the catalogue lets it stay",
		Multiplexer:      "the catalogue knows it as a terminal multiplexer",
		Agent:            "the catalogue knows it as a key agent",
		Daemon:           "the catalogue knows it as a daemon",
		ConfiguredDaemon: "orphans.daemons selects it",
		Undecided:        "a rule may let it stay, but a detail that the rule needs cannot be read",
	}[c]
}

// listing is one selector of the config or the catalogue.
type listing struct {
	selector *config.Selector
	class    Class
}

//go:embed catalogue.yml
var catalogueText []byte

var builtIn = sync.OnceValue(func() (listings []listing) {
	classes, err := config.ParseCatalogue(catalogueText)
	if err != nil {
		panic(fmt.Sprint("catalogue.yml: ", err)) // it is part of the program, and the tests read it
	}
	for class, name := range []string{Infrastructure: "infrastructure", Multiplexer: "multiplexers", Agent: "agents", Daemon: "daemons", Worker: "workers"} {
		for _, entry := range classes[name] {
			listings = append(listings, listing{selector: &entry.Selector, class: Class(class)})
		}
	}
	return listings
})

// Catalogue classifies processes. It is not safe for concurrent use.
type Catalogue struct {
	traits   *system.Traits
	listings []listing
	// byName holds the listings that can pick a name, since a leak is many orphans of one name.
	byName map[string][]listing
}

// maxCachedNames bounds Catalogue.byName.
const maxCachedNames = 1024

// NewCatalogue joins the lists of a config with the built-in ones. The config's come first, and so win.
func NewCatalogue(traits *system.Traits, c *config.Config) *Catalogue {
	var listings []listing
	for class, selectors := range [][]config.Selector{ConfiguredIgnore: c.Ignore, ConfiguredDaemon: c.Daemons, ConfiguredWorker: c.Workers} {
		for i := range selectors {
			listings = append(listings, listing{selector: &selectors[i], class: Class(class)})
		}
	}
	if !c.NoDefaultIgnores {
		listings = append(listings, builtIn()...)
	}
	return &Catalogue{traits: traits, listings: listings, byName: map[string][]listing{}}
}

// Classify returns the class of a process, or names a detail to read before asking again.
func (c *Catalogue) Classify(p *match.Process) (Class, snapshot.Field) {
	class := Unlisted
	for _, l := range c.candidates(p.Name) {
		switch answer, missing := match.Selector(c.traits, l.selector, p); {
		case missing != 0:
			return Undecided, missing
		case answer == fact.No:
		case answer == fact.Yes && (class == Unlisted || !l.class.IsWorker()):
			return l.class, 0
		case (l.class == Infrastructure || l.class == Multiplexer) && c.traits.OneOf(l.selector.Comm, p.Name):
			return l.class, 0 // its name fits, and the system's own processes often refuse to be read
		case !l.class.IsWorker():
			class = Undecided
		}
	}
	return class, 0
}

func (c *Catalogue) candidates(name string) []listing {
	fitting, seen := c.byName[name]
	if seen {
		return fitting
	}
	for _, l := range c.listings {
		if match.MayFitName(c.traits, l.selector, name) {
			fitting = append(fitting, l)
		}
	}
	if len(c.byName) >= maxCachedNames {
		clear(c.byName)
	}
	c.byName[name] = fitting
	return fitting
}
