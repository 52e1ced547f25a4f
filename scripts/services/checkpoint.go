// Usage: veriset log --json ... | check CHECKPOINT VERIFIER_KEY
//
// Exits with 0 if the checkpoint is signed by the key and commits to exactly the heads on standard input.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func main() {
	log.SetFlags(0)
	verifier := must(note.NewVerifier(os.Args[2]))
	checkpoint := must(note.Open(must(os.ReadFile(os.Args[1])), note.VerifierList(verifier)))

	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	var size int64
	for lines := json.NewDecoder(os.Stdin); ; size++ {
		var line struct{ Head []byte }
		if err := lines.Decode(&line); err == io.EOF {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		stored = append(stored, must(tlog.StoredHashes(size, line.Head, reader))...)
	}

	wanted := fmt.Sprintf("%s\n%d\n%s\n", verifier.Name(), size, must(tlog.TreeHash(size, reader)))
	if checkpoint.Text != wanted {
		log.Fatalf("the checkpoint says %q, and the heads %q", checkpoint.Text, wanted)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
