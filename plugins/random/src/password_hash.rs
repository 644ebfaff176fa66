//! Bcrypt in its usual text form. The `bcrypt` crate's own needs a source of randomness that
//! this target lacks.

use base64::Engine;
use bcrypt::BASE_64;
use wardian_sdk::random;

const COST: u32 = 10;
const PREFIX: &str = "$2a$10$";
const SALT_CHARACTERS: usize = 22;
const MAX_KEY_BYTES: usize = 72;

pub fn hash(password: &str) -> String {
    hash_with(password, random::bytes())
}

pub fn matches(password: &str, hash: &str) -> bool {
    let salt = || BASE_64.decode(hash.strip_prefix(PREFIX)?.get(..SALT_CHARACTERS)?).ok();
    salt()
        .and_then(|salt| salt.try_into().ok())
        .is_some_and(|salt| hash_with(password, salt) == hash)
}

fn hash_with(password: &str, salt: [u8; 16]) -> String {
    let key: Vec<u8> = password.bytes().chain([0]).take(MAX_KEY_BYTES).collect();
    let digest = bcrypt::bcrypt(COST, salt, &key);
    [PREFIX, &BASE_64.encode(salt), &BASE_64.encode(&digest[..23])].concat()
}
