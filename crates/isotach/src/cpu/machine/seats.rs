//! Where each thread runs.
//!
//! The seats share out *all* the allowed CPUs. With fewer threads than cores a seat is several
//! cores, among which the scheduler is free to choose, so that processes do not pile onto the first.

use std::fmt;

use super::topology::{Cpu, Topology};

/// The place of one thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seat {
    /// The domain of its first CPU. Its other CPUs are there too, unless domains outnumber threads.
    pub domain: usize,
    /// The CPUs on which the thread may run.
    pub cpus: Vec<usize>,
}

/// The threads' seats. Those of a domain are adjacent, so an even split is by domain first.
#[derive(Clone, Debug)]
pub struct Seats {
    /// One for each thread.
    pub all: Vec<Seat>,
    /// Whether threads are held to their seats.
    pub pinned: bool,
    /// Whether there are more threads than can run at once.
    pub crowded: bool,
}

impl Seats {
    /// Spreads `threads`, at least one, over the domains, with one on each core first.
    pub fn new(topology: &Topology, threads: usize, pin: bool) -> Self {
        let mut all = Vec::with_capacity(threads);
        let levels: [Level; 3] = [|cpu| cpu.domain, |cpu| cpu.core, |cpu| cpu.id];
        share(&topology.cpus, threads, &levels, &mut all);
        Self {
            all,
            pinned: pin && topology.can_pin,
            crowded: threads > topology.capacity(),
        }
    }

    /// The seat that holds each CPU, by the CPU's number. Threads that are not pinned have none.
    pub fn by_cpu(&self) -> Vec<usize> {
        let mut table = Vec::new();
        for (index, seat) in self.all.iter().enumerate().rev().filter(|_| self.pinned) {
            for &cpu in &seat.cpus {
                table.resize(table.len().max(cpu + 1), 0);
                table[cpu] = index;
            }
        }
        table
    }

    /// Whether it matters which thread first touches a page.
    pub fn span_domains(&self) -> bool {
        self.pinned && self.all.iter().any(|s| s.domain != self.all[0].domain)
    }
}

/// Each domain's seats, as in `domain 0: CPUs 0+4 1+5; domain 1: CPUs 2+6 3+7`.
impl fmt::Display for Seats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (k, seats) in self.all.chunk_by(|a, b| a.domain == b.domain).enumerate() {
            let separator = if k == 0 { "" } else { "; " };
            write!(f, "{separator}domain {}: CPUs", seats[0].domain)?;
            for seat in seats {
                let cpus: Vec<_> = seat.cpus.iter().map(usize::to_string).collect();
                write!(f, " {}", cpus.join("+"))?;
            }
        }
        Ok(())
    }
}

type Level = fn(&Cpu) -> usize;

fn share(cpus: &[Cpu], threads: usize, levels: &[Level], seats: &mut Vec<Seat>) {
    let seat = |cpus: &[Cpu]| Seat {
        domain: cpus[0].domain,
        cpus: cpus.iter().map(|cpu| cpu.id).collect(),
    };
    let Some((level, below)) = levels.split_first() else {
        seats.extend(std::iter::repeat_n(seat(cpus), threads));
        return;
    };
    let parts: Vec<_> = cpus.chunk_by(|a, b| level(a) == level(b)).collect();
    if threads <= parts.len() {
        let bound = |k| k * parts.len() / threads;
        seats.extend((0..threads).map(|k| seat(&parts[bound(k)..bound(k + 1)].concat())));
        return;
    }
    let cores = |part: &&[Cpu]| part.chunk_by(|a, b| a.core == b.core).count();
    let cores: Vec<_> = parts.iter().map(cores).collect();
    let mut dealt = vec![0; parts.len()];
    for _ in 0..threads {
        let load = |&k: &usize| (dealt[k] / parts[k].len(), dealt[k] >= cores[k], dealt[k]);
        let emptiest = (0..parts.len()).min_by_key(load).unwrap_or(0);
        dealt[emptiest] += 1;
    }
    for (part, threads) in parts.into_iter().zip(dealt) {
        share(part, threads, below, seats);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A machine from its domains, their cores, and the numbers of those cores' CPUs.
    fn seats(domains: &[&[&[usize]]], threads: usize) -> Seats {
        let mut cpus = Vec::new();
        for (domain, cores) in domains.iter().enumerate() {
            for ids in *cores {
                let core = ids[0];
                cpus.extend(ids.iter().map(|&id| Cpu { domain, core, id }));
            }
        }
        let topology = Topology {
            cpus,
            quota: None,
            cache: 0,
            can_pin: true,
        };
        Seats::new(&topology, threads, true)
    }

    fn cpus(domains: &[&[&[usize]]], threads: usize) -> String {
        let seats = seats(domains, threads).all;
        let cpus: Vec<_> = seats.iter().map(|seat| &seat.cpus).collect();
        format!("{cpus:?}").replace(' ', "")
    }

    const TWO_SOCKETS: &[&[&[usize]]] = &[&[&[0, 4], &[1, 5]], &[&[2, 6], &[3, 7]]];

    #[test]
    fn domains_then_cores_then_siblings_are_filled() {
        let cpus = |threads| cpus(TWO_SOCKETS, threads);
        assert_eq!(cpus(1), "[[0,4,1,5,2,6,3,7]]");
        assert_eq!(cpus(2), "[[0,4,1,5],[2,6,3,7]]");
        assert_eq!(cpus(4), "[[0,4],[1,5],[2,6],[3,7]]");
        assert_eq!(cpus(6), "[[0],[4],[1,5],[2],[6],[3,7]]");
        assert_eq!(cpus(8), "[[0],[4],[1],[5],[2],[6],[3],[7]]");
        let text = seats(TWO_SOCKETS, 4).to_string();
        assert_eq!(text, "domain 0: CPUs 0+4 1+5; domain 1: CPUs 2+6 3+7");
    }

    #[test]
    fn no_core_is_shared_while_another_is_free() {
        let lopsided: &[&[&[usize]]] = &[&[&[0, 1]], &[&[2], &[3], &[4]]];
        assert_eq!(cpus(lopsided, 4), "[[0,1],[2],[3],[4]]");
        assert_eq!(cpus(lopsided, 5), "[[0],[1],[2],[3],[4]]");
    }

    #[test]
    fn extra_threads_share_cpus_evenly() {
        let pair: &[&[&[usize]]] = &[&[&[3], &[9]]];
        assert_eq!(cpus(pair, 5), "[[3],[3],[3],[9],[9]]");
        assert!(seats(pair, 3).crowded && !seats(pair, 2).crowded);
    }

    #[test]
    fn every_cpu_finds_a_seat_that_holds_it() {
        for threads in 1..20 {
            let seats = seats(TWO_SOCKETS, threads);
            assert_eq!(seats.all.len(), threads);
            assert!(seats.all.is_sorted_by_key(|seat| seat.domain));
            let table = seats.by_cpu();
            assert!((0..8).all(|cpu| seats.all[table[cpu]].cpus.contains(&cpu)));
        }
    }
}
