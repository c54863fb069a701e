//go:build linux

package linux

import (
	"slices"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/policy"
)

// division tells which command has passed a limit, from the counters of a cgroup's parts. The meter's lock guards it.
//
// At the limit of the whole, the kernel kills the largest process, which may have held its memory in peace for hours.
// So while several commands run, each part is capped a little short of what the others leave, and the one that
// grows meets its own cap first. The limit of the whole stays in force.
type division struct {
	whole  *cgroup.Group
	limits policy.Limits
	parts  []*part
	home   *part // where init is
}

type part struct {
	*cgroup.Part
	seats              []*seat
	oomKills, refusals int64
	ceiling            int64 // its cap on memory, or 0 if that is the limit of the whole
	relieved           bool  // its cap was raised so that its commands can be killed
}

// vacancy gives a part in which nothing runs, or nil.
func (d *division) vacancy() *part {
	if i := slices.IndexFunc(d.parts, func(p *part) bool { return len(p.seats) == 0 }); i >= 0 {
		return d.parts[i]
	}
	if len(d.parts) == maxParts {
		return nil
	}
	made, err := d.whole.NewPart(len(d.parts))
	if err != nil {
		return nil
	}
	return d.add(made)
}

func (d *division) add(made *cgroup.Part) *part {
	if limit := d.limits.Memory; limit != policy.Unlimited {
		_ = made.CapMemory(int64(limit)) // only so that runtimes find it, and size their heaps
	}
	p := &part{Part: made}
	d.parts = append(d.parts, p)
	return p
}

func (d *division) occupied() (count int) {
	for _, p := range d.parts {
		count += min(len(p.seats), 1)
	}
	return count
}

// apportion turns a reading of the whole into one that names offenders, and brings the caps up to date.
func (d *division) apportion(reading sandbox.Reading) sandbox.Reading {
	began := time.Now()
	reading.OverMemory = false // every process is in a part, whose count says more
	var full []*part
	for _, p := range d.parts {
		if len(p.seats) == 0 && p != d.home {
			continue
		}
		oomKills, refusals := max(p.OOMKills(), p.oomKills), max(p.RefusedForks(), p.refusals)
		if oomKills > p.oomKills {
			reading.MemoryOffenders = append(reading.MemoryOffenders, p.ids()...)
			reading.OverMemory = reading.OverMemory || len(p.seats) == 0 // the victim was init
			full = append(full, p)
		}
		if refusals > p.refusals {
			reading.ProcessOffenders = append(reading.ProcessOffenders, p.ids()...)
		}
		p.oomKills, p.refusals = oomKills, refusals
	}
	if reading.OverProcesses {
		reading.ProcessOffenders = append(reading.ProcessOffenders, d.refused()...)
		reading.OverProcesses = len(reading.ProcessOffenders) == 0
	}
	for _, p := range d.parts {
		p.seats = slices.DeleteFunc(p.seats, func(s *seat) bool { return s.ended.Load() })
		p.relieved = p.relieved && len(p.seats) > 0
	}
	if tight := d.rationAll(); tight {
		reading.Again = 10 * time.Millisecond
	}
	for _, p := range full {
		d.relieve(p)
	}
	reading.Again = max(reading.Again, min(10*time.Since(began), 200*time.Millisecond))
	return reading
}

// relieve gives an offender's part a little of the margin, once. The kernel's victim may be waiting for a lock,
// such as a pipe's, whose holder waits for memory. The part then stays full for seconds, and its subreaper lacks
// the memory to kill anything.
func (d *division) relieve(p *part) {
	if p.relieved || p.ceiling == 0 || len(p.seats) == 0 {
		return
	}
	if ceiling := p.ceiling + margin(int64(d.limits.Memory))/4; p.CapMemory(ceiling) == nil {
		p.ceiling, p.relieved = ceiling, true
	}
}

func (p *part) ids() (ids []int) {
	for _, s := range p.seats {
		ids = append(ids, s.id)
	}
	return ids
}

// refused gives the commands that account for a refused fork, on a kernel that counts those only for the whole:
// one that could not be forked, or else one that has most of the tasks, or else one that has just ended.
func (d *division) refused() []int {
	var unborn, ended []int
	for _, p := range d.parts {
		for _, s := range p.seats {
			if !s.forked.Load() {
				unborn = append(unborn, s.id)
			} else if s.ended.Load() {
				ended = append(ended, s.id)
			}
		}
	}
	if len(unborn) > 0 {
		return unborn
	}
	for _, p := range d.parts {
		if len(p.seats) > 0 && p.Tasks()-len(p.seats) > d.limits.Processes/2 {
			return p.ids()
		}
	}
	return ended
}

// rationAll sets every part's cap. It says whether a command could reach its own within a usual pause between
// readings, although another has made room meanwhile.
func (d *division) rationAll() (tight bool) {
	const withinReach = 256 << 20
	limit := int64(d.limits.Memory)
	if limit == policy.Unlimited {
		return false
	}
	var all int64
	held, several := make([]int64, len(d.parts)), d.occupied() > 1
	for i := 0; several && i < len(held); i++ { // the whole's own count would be of another moment than a growing part's
		held[i] = d.parts[i].Held()
		all += held[i]
	}
	for i, p := range d.parts {
		if several && len(p.seats) > 0 {
			d.ration(p, all, held[i])
		} else if p.ceiling != 0 && p.CapMemory(limit) == nil {
			p.ceiling = 0
		}
	}
	return all > limit/4 && limit-all < withinReach
}

// ration caps a part, given the bytes that all parts hold, and that it does.
func (d *division) ration(p *part, all, own int64) {
	limit := int64(d.limits.Memory)
	if limit == policy.Unlimited {
		return
	}
	ceiling := nextCeiling(limit, p.ceiling, max(all-own, 0), own)
	changed := max(ceiling-p.ceiling, p.ceiling-ceiling) > margin(limit)/16
	if changed && p.CapMemory(ceiling) == nil { // otherwise the kernel chooses, at the limit of the whole
		p.ceiling = ceiling
	}
}

// nextCeiling gives a part's cap: what the others leave, less a margin. The growth of another never takes all of a
// part's room, or else an allocation of one page would make it the offender.
func nextCeiling(limit, before, others, own int64) int64 {
	spared := own + margin(limit)/2
	if before != 0 {
		spared = min(spared, before)
	}
	return max(limit-others-margin(limit), spared)
}

// margin allows for the kernel's own memory, and for the lag of its statistics.
func margin(limit int64) int64 { return max(limit/32, min(limit/8, 8<<20)) }

func (d *division) close() {
	for _, p := range d.parts {
		p.Close()
	}
}
