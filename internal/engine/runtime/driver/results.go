package driver

import (
	"errors"
	"fmt"
	"os"

	"github.com/wick/wick/internal/engine/graph"
	"github.com/wick/wick/internal/engine/runtime/protocol"
	"github.com/wick/wick/internal/engine/scheduler"
)

// resultStore holds a job's results until they are decoded: the first in memory, and the rest in one file.
// The loop fills it, and the action reads it once the job has ended.
//
// Each attempt that is fetched has a place of its own, and the scheduler names the one that counts. So
// an attempt that was lost part way, or beaten, leaves only bytes that nothing reads.
type resultStore struct {
	room    int64 // bytes that may yet stay in memory
	fetched map[scheduler.TaskID]storedResult
	file    *os.File
	size    int64 // of the file
	err     error // the first failure of the disk
}

// storedResult is data, or if that is nil a part of the store's file.
type storedResult struct {
	data         []byte
	offset, size int64
}

// place makes room for a result.
func (s *resultStore) place(size int64) storedResult {
	if size <= s.room {
		s.room -= size
		return storedResult{data: make([]byte, size), size: size}
	}
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "wick-results-*"); s.err == nil {
			_ = os.Remove(s.file.Name()) // so that it goes however the process ends
		}
	}
	s.size += size
	return storedResult{offset: s.size - size, size: size}
}

func (s *resultStore) write(r storedResult, offset int64, data []byte) {
	if r.data != nil {
		copy(r.data[offset:], data)
	} else if s.err == nil {
		_, s.err = s.file.WriteAt(data, r.offset+offset)
	}
}

// take returns the result of the attempt that counts, given what came in its status.
func (s *resultStore) take(task scheduler.TaskID, direct []byte) storedResult {
	if r, fetched := s.fetched[task]; fetched {
		delete(s.fetched, task)
		return r
	}
	size := int64(len(direct))
	if size <= s.room {
		s.room -= size
		return storedResult{data: direct, size: size}
	}
	r := s.place(size)
	s.write(r, 0, direct)
	return r
}

// read returns bytes that never change, so decoded strings may point into them.
func (s *resultStore) read(r storedResult, offset, size int64) ([]byte, error) {
	if r.data != nil {
		return r.data[offset : offset+size], nil
	}
	data := make([]byte, size)
	_, s.err = s.file.ReadAt(data, r.offset+offset)
	return data, s.failure()
}

// number reads one of the numbers in a result of records.
func (s *resultStore) number(r storedResult, offset int64) (int64, error) {
	data, err := s.read(r, offset, graph.CountBytes)
	return graph.ParseCount(data), err
}

func (s *resultStore) failure() error {
	if s.err == nil {
		return nil
	}
	return fmt.Errorf("keeping its results on the driver's disk (set TMPDIR to choose where): %w", s.err)
}

func (s *resultStore) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name()) // where an open file cannot be removed
	}
}

// arrival is the result that a worker is sending. It sends one at a time.
type arrival struct {
	task     scheduler.TaskID
	result   storedResult
	received int64
}

// receivePiece stores a part of a fetched result, and tells the scheduler once that is whole or unwanted.
func (l *loop) receivePiece(e *executor, p *protocol.Piece, data []byte) error {
	j, a := l.jobs[p.Job], &e.arrival
	if j != nil {
		if p.Offset == 0 {
			*a = arrival{task: p.Task, result: j.store.place(p.Total)}
		}
		if a.task != p.Task || a.received != p.Offset || a.received+int64(len(data)) > a.result.size {
			return errors.New("a piece of a result is out of its place")
		}
		j.store.write(a.result, a.received, data)
		a.received += int64(len(data))
		if err := j.store.failure(); err != nil {
			l.tell(scheduler.JobCancelled{Job: j.id, Cause: err})
		}
	}
	switch {
	case j == nil:
		e.order(protocol.ToWorker{DropResult: []scheduler.TaskID{p.Task}})
		l.tell(scheduler.TaskEnded{Task: p.Task, Reason: scheduler.Killed, Err: errors.New("its job has ended")})
	case a.received == a.result.size:
		if j.store.fetched == nil {
			j.store.fetched = map[scheduler.TaskID]storedResult{}
		}
		j.store.fetched[p.Task] = a.result
		l.tell(scheduler.TaskEnded{Task: p.Task, Reason: scheduler.Success, Result: []byte{}})
	default:
		return nil
	}
	*a = arrival{}
	return nil
}

func (l *loop) deliver(d scheduler.Deliver) {
	j := l.jobs[d.Job]
	if j.Maps != nil {
		j.Each(d.Index, d.Result)
		return
	}
	r := j.store.take(d.Task, d.Result)
	if j.results[d.Index] = r.data; r.size > 0 && r.data == nil {
		if j.onDisk == nil {
			j.onDisk = map[int]storedResult{}
		}
		j.onDisk[d.Index] = r
	}
	if j.Each != nil {
		j.Each(j.Partitions[d.Index], r.data)
	}
}

// result returns the result at a place in the job's partitions.
func (j *job) result(index int) storedResult {
	if data := j.results[index]; data != nil {
		return storedResult{data: data, size: int64(len(data))}
	}
	return j.onDisk[index]
}
