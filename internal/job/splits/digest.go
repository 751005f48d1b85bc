package splits

import (
	"context"
	"errors"
	"sync"

	"pipemr/internal/format"
	"pipemr/internal/input"
	"pipemr/internal/job/cache"
)

// Hasher hashes the bytes that decide a split's records. It is safe for concurrent use.
type Hasher struct {
	files sync.Map // by path, a function that hashes the whole file once
}

type hashed struct {
	digest  cache.Digest
	witness cache.Witness
}

// Digest returns the split's hash, and a witness that the files are still the same.
// For a split on other hosts that is its own Digest.
func (h *Hasher) Digest(ctx context.Context, split Split) (digest []byte, witness cache.Witness, err error) {
	if split.Hosts != nil {
		if split.Digest == nil {
			err = errors.New("the split has no digest")
		}
		return split.Digest, nil, err
	}
	witness = cache.Witness{}
	for _, piece := range split.Pieces {
		result, err := h.piece(ctx, piece, split.Format)
		if err != nil {
			return nil, nil, err
		}
		digest, witness[piece.File.Path] = append(digest, result.digest[:]...), result.witness[piece.File.Path]
	}
	return digest, witness, nil
}

// piece hashes only a range of lines and the rest of its last line, so that adding
// to a log leaves its earlier splits valid. Other ranges depend on the whole file.
func (h *Hasher) piece(ctx context.Context, piece input.Split, spec format.Spec) (hashed, error) {
	path := piece.File.Path
	sum := func(start, length int64) (result hashed, err error) {
		result.witness = cache.Witness{}
		result.digest, err = result.witness.SumLines(ctx, path, start, length)
		return result, err
	}
	if piece.Range == nil {
		return sum(0, -1)
	} else if !piece.Range.Exact && spec.CR {
		return sum(piece.Range.Start, piece.Range.Length)
	}
	once, _ := h.files.LoadOrStore(path, sync.OnceValues(func() (hashed, error) { return sum(0, -1) }))
	return once.(func() (hashed, error))()
}
