//! A connection's encryption: AES-256-GCM, with the nonces of the Noise framework.

use self::algorithm::Key;
use crate::primitives::cache::prefetch;

pub const TAG_LEN: usize = 16;

/// A connection's two keys. The packet number is the nonce, and the header is authenticated.
pub struct Cipher {
    sealing: Box<Key>,
    opening: Box<Key>,
}

impl Cipher {
    pub fn new(sealing_key: &[u8; 32], opening_key: &[u8; 32]) -> Self {
        Self { sealing: Box::new(Key::new(sealing_key)), opening: Box::new(Key::new(opening_key)) }
    }

    pub fn prefetch_for_sealing(&self) {
        prefetch(&*self.sealing);
    }

    pub fn prefetch_for_opening(&self) {
        prefetch(&*self.opening);
    }

    /// Encrypts in place. The last [`TAG_LEN`] bytes of `body` are room for the tag.
    pub fn seal(&self, number: u64, header: &[u8], body: &mut [u8]) {
        let (plain, tag) = body.split_last_chunk_mut().expect("there is room for the tag");
        *tag = self.sealing.seal(nonce(number), header, plain);
    }

    pub fn open<'a>(
        &self,
        number: u64,
        header: &[u8],
        sealed: &[u8],
        plain: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let (encrypted, &tag) = sealed.split_last_chunk()?;
        let plain = plain.get_mut(..encrypted.len())?;
        plain.copy_from_slice(encrypted);
        self.opening.open(nonce(number), header, plain, tag).then_some(plain)
    }
}

fn nonce(number: u64) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&number.to_be_bytes());
    nonce
}

#[cfg(feature = "ring")]
mod algorithm {
    use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

    use super::TAG_LEN;

    pub struct Key(LessSafeKey);

    impl Key {
        pub fn new(key: &[u8; 32]) -> Self {
            Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).expect("the length is right")))
        }

        pub fn seal(&self, nonce: [u8; 12], header: &[u8], body: &mut [u8]) -> [u8; TAG_LEN] {
            let nonce = Nonce::assume_unique_for_key(nonce);
            let tag = self.0.seal_in_place_separate_tag(nonce, Aad::from(header), body);
            tag.expect("a datagram is short enough").as_ref().try_into().expect("the length is right")
        }

        pub fn open(&self, nonce: [u8; 12], header: &[u8], body: &mut [u8], tag: [u8; TAG_LEN]) -> bool {
            let nonce = Nonce::assume_unique_for_key(nonce);
            self.0.open_in_place_separate_tag(nonce, Aad::from(header), tag.into(), body, 0..).is_ok()
        }
    }
}

#[cfg(not(feature = "ring"))]
mod algorithm {
    use aes_gcm::{AeadInOut, Aes256Gcm, KeyInit};

    use super::TAG_LEN;

    pub struct Key(Aes256Gcm);

    impl Key {
        pub fn new(key: &[u8; 32]) -> Self {
            Self(Aes256Gcm::new(key.into()))
        }

        pub fn seal(&self, nonce: [u8; 12], header: &[u8], body: &mut [u8]) -> [u8; TAG_LEN] {
            let tag = self.0.encrypt_inout_detached(&nonce.into(), header, body.into());
            tag.expect("a datagram is short enough").into()
        }

        pub fn open(&self, nonce: [u8; 12], header: &[u8], body: &mut [u8], tag: [u8; TAG_LEN]) -> bool {
            self.0.decrypt_inout_detached(&nonce.into(), header, body.into(), &tag.into()).is_ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_datagram_opens_and_only_at_the_other_end() {
        let (ours, theirs) = (Cipher::new(&[1; 32], &[2; 32]), Cipher::new(&[2; 32], &[1; 32]));
        let (mut sealed, plain) = ([&b"body"[..], &[0; TAG_LEN]].concat(), &mut [0; 32]);
        ours.seal(7, b"head", &mut sealed);
        assert_eq!(theirs.open(7, b"head", &sealed, plain), Some(&b"body"[..]));

        assert_eq!(ours.open(7, b"head", &sealed, plain), None);
        assert_eq!(theirs.open(8, b"head", &sealed, plain), None);
        assert_eq!(theirs.open(7, b"heap", &sealed, plain), None);
        assert_eq!(theirs.open(7, b"head", &sealed, &mut [0; 3]), None);
        assert!((0..sealed.len()).all(|len| theirs.open(7, b"head", &sealed[..len], plain).is_none()));
    }
}
