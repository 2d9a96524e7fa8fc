// Nearly all of its time is on the line that is marked.
fn digest(rounds: u64) -> u64 {
    let (mut sum, mut i) = (0u64, 1u64);
    while i < rounds {
        sum = (sum + 0x123456789abcdef) % (i | 1) % (sum | 3) % (i | 5) + i; // slow
        i += 1;
    }
    sum
}

fn main() {
    println!("{}", digest(10_000_000 * std::env::args().count() as u64));
}
