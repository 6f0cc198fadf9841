package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// The browser is a Linux program, so the documents of Windows are made up.
func TestPageListsWindowsZombiesByHolder(t *testing.T) {
	t.Parallel()
	heldBy := func(pids ...int) string {
		var holders []string
		for _, pid := range pids {
			holders = append(holders, fmt.Sprintf(`{"pid":%d,"identity":"%[1]d:7"}`, pid))
		}
		return `"holders":[` + strings.Join(holders, ",") + "]"
	}
	page := pageOf(t, madeUp{
		exporter: `"system":"windows","name_limit":0`,
		processes: []string{
			processRow(8, 0, "build.exe", ownedBy("user", "ann")),
			processRow(20, 1, "cl.exe", anOldZombie, heldBy(12)),
			processRow(24, 1, "link.exe", anOldZombie, heldBy(12, 16)),
			processRow(28, 1, "rc.exe", anOldZombie),
			processRow(12, 0, "agent.exe", ownedBy("service", "Agent")),
			processRow(16, 0, "<b>scanner.exe"),
		},
	})
	b := openBrowser(t)
	b.open(page)
	b.expect(`$$("#zombies tbody tr").length`, "3")
	expectText(t, b.text("#zombies tbody tr"), "agent.exe 12 2 zombies", "service Agent", "cl.exe, link.exe", "Started by: build.exe", "Restart the holder")
	expectText(t, b.text("#zombies"), "<b>scanner.exe 16 1 zombie", "(unknown) 1 zombie", "Refresh first")

	b.open(page + "?name=agent.exe&owner=Agent#zombies") // the link of ProctreeZombiesHeld
	expectText(t, b.text("#zombies"), "2 of 3", "agent.exe 12 2 zombies")
	expectNoText(t, b.text("#zombies"), "scanner.exe", "rc.exe")

	b.open(page + "?name=build.exe&owner=ann#zombies") // the link of ProctreeZombiesUnreaped
	expectText(t, b.text("#zombies"), "3 of 3", "agent.exe 12 2 zombies")
}

func TestPageSaysThatZombiesAreNotListed(t *testing.T) {
	t.Parallel()
	// The last row closes the list, so as to add keys to the census itself, and opens another list.
	const moreKeys = `],"unlisted_zombies":400000,"restricted":["zombie_limit"],"trees":[`
	b := openBrowser(t)
	b.open(pageOf(t, madeUp{exporter: `"system":"windows"`, processes: []string{processRow(8, 0, "cl.exe", anOldZombie) + moreKeys}}))
	expectText(t, b.text("#summary"), "Zombies 400,001 (may be more)")
	expectText(t, b.text("#notices"), "only the oldest zombies are listed")
	expectText(t, b.text("#zombies"), "At least 400,000 more are not listed")
}
