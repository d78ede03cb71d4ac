//! The winner and the second price in tfhe-rs.

use tfhe::integer::{RadixCiphertext, ServerKey, prelude::*};

use super::{
    Way,
    tournament::{Tournament, index},
};

pub const WAYS: &[Way] = &[
    Way { name: "a tournament by `flip`, then the best of the winner's four losers", run: by_losers },
    Way { name: "a tournament by `if_then_else`, then the best of the winner's four rivals", run: by_rivals },
    Way { name: "a tournament, then another without its winner", run: by_two_tournaments },
];

fn by_losers(key: &ServerKey, bids: Vec<RadixCiphertext>) -> Vec<RadixCiphertext> {
    let tournament = Tournament::play(key, bids, true);
    let flags = tournament.winner_flags(key);
    // The winner's place in the next round is its match in this one.
    let beaten = tournament.rounds.iter().enumerate().map(|(at, round)| match flags.get(at + 1) {
        Some(matches) => key.unchecked_boolean_one_hot_dot_prod(matches, &round.losers),
        None => round.losers[0].clone(),
    });
    vec![index(key, &flags[0]), greatest(key, beaten)]
}

fn by_rivals(key: &ServerKey, bids: Vec<RadixCiphertext>) -> Vec<RadixCiphertext> {
    let tournament = Tournament::play(key, bids, false);
    let flags = tournament.winner_flags(key);
    let beaten = tournament.rounds.iter().zip(&flags).map(|(round, flags)| {
        let rivals: Vec<_> = (0..flags.len()).map(|at| round.players[at ^ 1].clone()).collect();
        key.unchecked_boolean_one_hot_dot_prod(flags, &rivals)
    });
    vec![index(key, &flags[0]), greatest(key, beaten)]
}

fn by_two_tournaments(key: &ServerKey, bids: Vec<RadixCiphertext>) -> Vec<RadixCiphertext> {
    let flags = Tournament::play(key, bids.clone(), false).winner_flags(key).swap_remove(0);
    let others = flags.iter().zip(&bids).map(|(is_winner, bid)| key.if_then_else_parallelized(is_winner, 0u16, bid));
    vec![index(key, &flags), greatest(key, others)]
}

fn greatest(key: &ServerKey, values: impl Iterator<Item = RadixCiphertext>) -> RadixCiphertext {
    values.reduce(|a, b| key.unchecked_max_parallelized(&a, &b)).expect("there are bids")
}
