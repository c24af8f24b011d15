//! Damages the files of the cases at random. `FUZZ_ROUNDS` runs more than CI does.

use secateur_renderer::yaml;

use crate::cases;

const PIECES: &str = r#"{ } [ ] , : " ' * . / .. \ $( $$ = - -1 0 null ~ é &a *a << | > $patch [a=b] 99999999999999999999"#;

#[test]
fn damaged_folder_is_refused_or_gives_valid_yaml() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1500, |it| it.parse().unwrap());
    let (cases, pieces) = (
        cases::all(),
        Vec::from_iter(PIECES.split(' ').chain(["\n", " "])),
    );
    let mut built = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut files = cases[random.usize(..cases.len())].files.clone();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..files.0.len());
            let file = files.0.values_mut().nth(at).unwrap();
            let start = random.usize(..=file.len());
            let end = (start + random.usize(..4)).min(file.len());
            let piece = pieces[random.usize(..pieces.len())].as_bytes();
            *file = [&file[..start], piece, &file[end..]].concat().into();
        }
        let result = std::panic::catch_unwind(|| files.build());
        if let Ok(text) = result.unwrap_or_else(|_| panic!("seed {seed}")) {
            built += 1;
            let read = yaml::documents("output", text.as_bytes());
            // Go leaves a key `<<` bare, which then reads as a merge.
            assert!(read.is_ok() || text.contains("<<:"), "seed {seed}: {text}");
        }
    }
    assert!(built > rounds / 20, "only {built} were built");
}
