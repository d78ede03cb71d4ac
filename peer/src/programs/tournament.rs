//! A knockout tournament in tfhe-rs. The first of equals wins.

use tfhe::integer::{BooleanBlock, RadixCiphertext, ServerKey, prelude::*};

pub struct Tournament {
    /// The final comes last.
    pub rounds: Vec<Round>,
}

pub struct Round {
    pub players: Vec<RadixCiphertext>,
    /// For each pair. An odd player goes through without a match.
    second_wins: Vec<BooleanBlock>,
    /// Empty unless they were asked for.
    pub losers: Vec<RadixCiphertext>,
}

impl Tournament {
    /// The winner's own value is never computed.
    pub fn play(key: &ServerKey, mut players: Vec<RadixCiphertext>, keep_losers: bool) -> Self {
        let mut rounds = Vec::new();
        while players.len() > 1 {
            let (mut second_wins, mut winners, mut losers) = (Vec::new(), Vec::new(), Vec::new());
            let (pairs, odd) = players.as_chunks::<2>();
            for [a, b] in pairs {
                let flag = key.unchecked_gt_parallelized(b, a);
                match (players.len() > 2, keep_losers) {
                    (true, true) => {
                        let (winner, loser) = key.flip_parallelized(&flag, a, b);
                        winners.push(winner);
                        losers.push(loser);
                    }
                    (true, false) => winners.push(key.unchecked_if_then_else_parallelized(&flag, b, a)),
                    (false, true) => losers.push(key.unchecked_if_then_else_parallelized(&flag, a, b)),
                    (false, false) => {}
                }
                second_wins.push(flag);
            }
            winners.extend_from_slice(odd);
            rounds.push(Round { players: std::mem::replace(&mut players, winners), second_wins, losers });
        }
        Self { rounds }
    }

    /// For each round, a flag for each player: whether it is the winner.
    pub fn winner_flags(&self, key: &ServerKey) -> Vec<Vec<BooleanBlock>> {
        let mut flags: Vec<Vec<BooleanBlock>> = Vec::new();
        for round in self.rounds.iter().rev() {
            let mut own = Vec::new();
            for (pair, second) in round.second_wins.iter().enumerate() {
                let sides = [key.boolean_bitnot(second), second.clone()];
                own.extend(sides.map(|side| match flags.first() {
                    Some(next) => key.boolean_bitand(&next[pair], &side),
                    None => side,
                }));
            }
            own.extend(flags.first().into_iter().flat_map(|next| next[round.second_wins.len()..].to_vec()));
            flags.insert(0, own);
        }
        flags
    }
}

/// Of the one flag that is set, among at most 16.
pub fn index(key: &ServerKey, flags: &[BooleanBlock]) -> RadixCiphertext {
    let indices: Vec<u8> = (0..flags.len() as u8).collect();
    key.unchecked_boolean_scalar_one_hot_dot_prod_parallelized(flags, &indices, 2)
}
