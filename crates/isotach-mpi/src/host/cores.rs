//! Splits CPUs among ranks, keeping cores and NUMA domains together.

/// A core's CPUs.
pub type Core = Vec<usize>;

/// The CPUs of one among `takers`: whole cores if there are enough, and none if CPUs are too few.
pub fn share(cores: &[Core], index: usize, takers: usize) -> Vec<usize> {
    let (part, cpus) = (
        |len| index * len / takers..(index + 1) * len / takers,
        cores.concat(),
    );
    if takers <= cores.len() {
        cores[part(cores.len())].concat()
    } else if takers <= cpus.len() {
        cpus[part(cpus.len())].to_vec()
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_split_whole_while_there_are_enough() {
        let cores = [vec![0, 4], vec![1, 5], vec![2, 6], vec![3, 7]];
        let shares = |takers| {
            let shares: Vec<_> = (0..takers).map(|k| share(&cores, k, takers)).collect();
            format!("{shares:?}").replace(' ', "")
        };
        assert_eq!(shares(1), "[[0,4,1,5,2,6,3,7]]");
        assert_eq!(shares(2), "[[0,4,1,5],[2,6,3,7]]");
        assert_eq!(shares(3), "[[0,4],[1,5],[2,6,3,7]]");
        assert_eq!(shares(8), "[[0],[4],[1],[5],[2],[6],[3],[7]]");
        assert!(share(&cores, 0, 9).is_empty() && share(&[], 0, 1).is_empty());
    }
}
