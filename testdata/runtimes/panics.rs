// A panic that is caught, and a name beyond ASCII.
#[inline(never)]
fn größe(count: usize) -> usize {
    if count > 1 {
        std::panic::resume_unwind(Box::new(count));
    }
    count
}

fn main() {
    let count = std::env::args().count();
    let caught = (0..3).filter(|i| std::panic::catch_unwind(|| größe(count + i)).is_err());
    std::process::exit(caught.count() as i32 - 2);
}
