// Rust whose stack has a trait method and an inlined function.
mod physics {
    pub trait Body {
        fn step(&self) -> u64;
    }

    pub struct Moon;

    #[inline(always)]
    fn pull(position: &mut u64) {
        for _ in 0..200_000_000u64 {
            unsafe { std::ptr::write_volatile(position, std::ptr::read_volatile(position) ^ 1) }
        }
    }

    impl Body for Moon {
        #[inline(never)]
        fn step(&self) -> u64 {
            let mut position = 0;
            pull(&mut position);
            position
        }
    }
}

fn main() {
    println!("{}", physics::Body::step(&physics::Moon));
}
