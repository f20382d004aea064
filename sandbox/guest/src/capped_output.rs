//! Lets the start of a command's output through as it comes, and holds back only its end.

use std::collections::VecDeque;

use siesta_sandbox::proto::Output;

pub struct CappedOutput {
    keep: usize,
    head_room: usize,
    tail: VecDeque<Output>,
    tail_bytes: usize,
    dropped: usize,
}

impl CappedOutput {
    pub fn new(keep: usize) -> Self {
        Self { keep, head_room: keep, tail: VecDeque::new(), tail_bytes: 0, dropped: 0 }
    }

    pub fn dropped(&self) -> usize {
        self.dropped
    }

    /// Returns the part that belongs to the head, if any.
    pub fn push(&mut self, mut output: Output) -> Option<Output> {
        let rest = output.text.split_off(output.text.floor_char_boundary(self.head_room));
        self.head_room = if rest.is_empty() { self.head_room - output.text.len() } else { 0 };
        if !rest.is_empty() {
            self.tail_bytes += rest.len();
            self.tail.push_back(Output { stderr: output.stderr, text: rest });
            self.trim_tail();
        }
        Some(output).filter(|head| !head.text.is_empty())
    }

    pub fn into_tail(self) -> impl Iterator<Item = Output> {
        let gap = format!("\n[… {} bytes dropped …]\n", self.dropped);
        let mut tail = self.tail;
        if self.dropped > 0 {
            tail.push_front(Output { stderr: false, text: gap });
        }
        tail.into_iter()
    }

    fn trim_tail(&mut self) {
        while self.tail_bytes > self.keep
            && let Some(oldest) = self.tail.front_mut()
        {
            let cut = oldest.text.ceil_char_boundary(self.tail_bytes - self.keep);
            oldest.text.drain(..cut);
            self.tail_bytes -= cut;
            self.dropped += cut;
            self.tail.pop_front_if(|oldest| oldest.text.is_empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cap(keep: usize, chunks: &[&str]) -> String {
        let mut capped = CappedOutput::new(keep);
        let mut kept: Vec<_> =
            chunks.iter().filter_map(|text| capped.push(Output { stderr: false, text: (*text).into() })).collect();
        kept.extend(capped.into_tail());
        kept.into_iter().map(|output| output.text).collect()
    }

    #[test]
    fn keeps_head_and_tail_and_counts_the_rest() {
        assert_eq!(cap(4, &["abc", "defgh"]), "abcdefgh");
        assert_eq!(cap(4, &["abc", "defgh", "ij", "klm"]), "abcd\n[… 5 bytes dropped …]\njklm");
    }

    #[test]
    fn a_cap_inside_a_character_keeps_order_and_does_not_panic() {
        assert_eq!(cap(5, &["😀😀", "x", "😀😀"]), "😀\n[… 9 bytes dropped …]\n😀");
    }
}
