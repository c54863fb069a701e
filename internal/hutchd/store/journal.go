package store

import (
	"context"
	"strconv"

	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// The kinds of an entry, besides the two streams.
const (
	EventKind = "event"
	LostKind  = "lost" // its data is a count, in decimal
)

// Entry is one item of an exec's journal, which holds its output and events in the order of their arrival.
type Entry struct {
	N    int64 // counts from 1
	Kind string
	Pos  int64 // the offset in a stream, or an event's Seq
	Data []byte
}

// maxEventBytes bounds the events of one exec, which its limit on output does not cover. Later ones are
// counted as lost.
const maxEventBytes = 64 << 20

// leastPart is the least of a batch's output that is worth a write, on a disk that has no room for all.
const leastPart = 16 << 10

// Append adds a batch to an exec of a tenant's. It gives [ErrStale] unless the batch starts where the journal
// ends, and also if it has added only a part: what the disk has room for, or what is within the tenant's quota. In
// the second case the exec is then [Exec.Cut].
func (db *DB) Append(ctx context.Context, tenant, id string, batch client.Batch) error {
	cut, whole := "", int64(len(batch.Stdout)+len(batch.Stderr))
	room := db.roomForOutput(*batch.From.Output) - sizeOf(batch.Events)
	if room < min(whole, leastPart) {
		return ErrFull
	}
	batch.Stdout = batch.Stdout[:min(int64(len(batch.Stdout)), room)]
	batch.Stderr = batch.Stderr[:min(int64(len(batch.Stderr)), room-int64(len(batch.Stdout)))]
	err := db.withinQuota(ctx, tenant, func(left int64) (stored int64, err error) {
		for _, stream := range []*[]byte{&batch.Stdout, &batch.Stderr} {
			if int64(len(*stream)) > left-stored {
				*stream, cut = (*stream)[:left-stored], db.overQuota(tenant).Error()
			}
			stored += int64(len(*stream))
		}
		err = db.transact(ctx, func(t *tx) {
			var spent int64
			events := sizeOf(batch.Events)
			if events > 0 && t.get([]any{&spent}, `SELECT event_bytes FROM hutch_execs WHERE id = $1`, id) && events > min(maxEventBytes-spent, left-stored) {
				batch.Lost, batch.Events = batch.Lost+int64(len(batch.Events)), nil
			}
			t.append(id, batch, cut)
		})
		return stored + sizeOf(batch.Events), err
	})
	if err == nil && (cut != "" || room < whole) {
		return ErrStale
	}
	return err
}

func sizeOf(events []wire.Event) (bytes int64) {
	for _, event := range events {
		bytes += int64(len(event.Payload))
	}
	return bytes
}

func (t *tx) append(id string, batch client.Batch, cut string) {
	var last int64
	from, entries := batch.From, entriesOf(batch)
	if !t.get([]any{&last}, `UPDATE hutch_execs SET entries = entries + $5, seq = seq + $6, stdout = stdout + $7, stderr = stderr + $8, event_bytes = event_bytes + $9, cut = $10
		WHERE id = $1 AND finished = 0 AND seq = $2 AND stdout = $3 AND stderr = $4 AND (cut = '' OR cut = $10) RETURNING entries`,
		id, from.Seq, from.Output.StdoutBytes, from.Output.StderrBytes,
		len(entries), batch.Lost+int64(len(batch.Events)), len(batch.Stdout), len(batch.Stderr), sizeOf(batch.Events), cut) {
		t.fail(ErrStale)
	}
	for i, e := range entries {
		t.exec(`INSERT INTO hutch_journal VALUES ($1, $2, $3, $4, $5)`, id, last-int64(len(entries)-1-i), e.Kind, e.Pos, e.Data)
	}
	t.topics = append(t.topics, Progress(id))
}

// Cut ends an exec's journal where x has it, for a reason that its result will give. The events up to seq
// are counted as lost. It gives [ErrStale] if the journal has moved on.
func (db *DB) Cut(ctx context.Context, x Exec, reason string, seq int64) error {
	return db.transact(ctx, func(t *tx) {
		t.append(x.ID, client.Batch{From: client.Cursor{Seq: x.Seq, Output: &x.Sizes}, Lost: max(0, seq-x.Seq)}, reason)
	})
}

func entriesOf(batch client.Batch) (entries []Entry) {
	if batch.Lost > 0 {
		entries = append(entries, Entry{Kind: LostKind, Pos: batch.From.Seq, Data: strconv.AppendInt(nil, batch.Lost, 10)})
	}
	if len(batch.Stdout) > 0 {
		entries = append(entries, Entry{Kind: string(wire.Stdout), Pos: batch.From.Output.StdoutBytes, Data: batch.Stdout})
	}
	if len(batch.Stderr) > 0 {
		entries = append(entries, Entry{Kind: string(wire.Stderr), Pos: batch.From.Output.StderrBytes, Data: batch.Stderr})
	}
	for _, event := range batch.Events {
		entries = append(entries, Entry{Kind: EventKind, Pos: event.Seq, Data: append([]byte{}, event.Payload...)})
	}
	return entries
}

func scanEntry(row scanner) (e Entry, err error) {
	err = row.Scan(&e.N, &e.Kind, &e.Pos, &e.Data)
	return e, err
}

// Journal gives the next entries after the one numbered after: about a chunk's worth of bytes.
func (db *DB) Journal(ctx context.Context, id string, after int64) ([]Entry, error) {
	sizes, err := queryAll(ctx, db, scanValue[int], `SELECT length(data) FROM hutch_journal WHERE exec = $1 AND n > $2 ORDER BY n LIMIT 256`, id, after)
	count := 0
	for bytes := 0; count < len(sizes) && bytes < wire.MaxChunk; count++ {
		bytes += sizes[count]
	}
	if count == 0 {
		return nil, err
	}
	return queryAll(ctx, db, scanEntry, `SELECT n, kind, pos, data FROM hutch_journal WHERE exec = $1 AND n > $2 ORDER BY n LIMIT $3`, id, after, count)
}

// Output gives some bytes of a stream from offset on, or [ErrNotFound] if there are none.
func (db *DB) Output(ctx context.Context, id string, stream wire.Stream, offset int64) ([]byte, error) {
	const ofStream = ` FROM hutch_journal WHERE exec = $1 AND kind = $2`
	// A trickle leaves many small entries, so those that follow closely come along.
	entries, err := queryAll(ctx, db, scanEntry, `SELECT n, kind, pos, data`+ofStream+` AND pos >= (SELECT max(pos)`+ofStream+` AND pos <= $3) AND pos < $4 ORDER BY pos`,
		id, string(stream), offset, offset+maxInline)
	var data []byte
	for _, e := range entries {
		if skip := offset + int64(len(data)) - e.Pos; 0 <= skip && skip < int64(len(e.Data)) { // the retention leaves holes
			data = append(data, e.Data[skip:]...)
		}
	}
	if err == nil && len(data) == 0 {
		err = ErrNotFound
	}
	return data, err
}

// Events gives a page of the events after since.
func (db *DB) Events(ctx context.Context, id string, since int64) ([]wire.Event, error) {
	return queryAll(ctx, db, func(row scanner) (e wire.Event, err error) {
		err = row.Scan(&e.Seq, (*[]byte)(&e.Payload))
		return e, err
	}, `SELECT pos, data FROM hutch_journal WHERE exec = $1 AND kind = 'event' AND pos > $2 ORDER BY pos LIMIT 100`, id, since)
}
