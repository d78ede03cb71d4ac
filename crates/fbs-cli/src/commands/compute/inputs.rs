//! A job's encrypted inputs, and the parameter set that suits them.

use fbs_core::{Ciphertext, IntType, Method, Operation, Params, Plan, Program, SecretKey, Shape};

use crate::args::Options;
use crate::failure::{Failure, Result};
use crate::input::{Operand, Source};
use crate::key_folder::KeyFolder;
use crate::progress;

/// Checked against each other and against the flags.
pub struct Inputs {
    vectors: Vec<Vector>,
    pub params: &'static Params,
}

pub enum Vector {
    Clear(IntType, Vec<i128>),
    Encrypted(Source, Ciphertext),
}

impl Vector {
    /// A clear operand needs the type, and an encrypted one must have it.
    pub fn new(operand: Operand, ty: IntType) -> Result<Self> {
        match operand {
            Operand::Clear(values) => Ok(Self::Clear(ty, values.of_type(ty)?)),
            Operand::Encrypted(source, vector) if vector.shape().ty() == ty => Ok(Self::Encrypted(source, vector)),
            Operand::Encrypted(source, vector) => {
                Err(Failure::Input(format!("{source} has the type {}; expected {ty}", vector.shape().ty())))
            }
        }
    }

    pub fn type_and_length(&self) -> (IntType, usize) {
        match self {
            Self::Clear(ty, values) => (*ty, values.len()),
            Self::Encrypted(_, vector) => (vector.shape().ty(), vector.shape().len()),
        }
    }
}

impl Inputs {
    pub fn new(vectors: Vec<Vector>, options: &Options) -> Result<Self> {
        let encrypted = vectors.iter().filter_map(|vector| match vector {
            Vector::Encrypted(source, vector) => Some((source, vector)),
            Vector::Clear(..) => None,
        });
        let first = encrypted.clone().next();
        let params = options.params.or(first.map(|(_, vector)| vector.params())).unwrap_or(Params::DEFAULT);
        for (source, vector) in encrypted {
            let (first_source, first_vector) = first.unwrap_or((source, vector));
            if vector.key_id() != first_vector.key_id() {
                return Err(Failure::Input(format!(
                    "the operands are under different keys: {first_source} under {}, and {source} under {}",
                    first_vector.key_id(),
                    vector.key_id()
                )));
            } else if !params.accepts(vector.params()) {
                let (found, expected) = (vector.params().name(), params.name());
                return Err(Failure::Input(format!("{source} is of the set `{found}`; expected `{expected}`")));
            }
        }
        Ok(Self { vectors, params })
    }

    /// Keeps the operands' set, or `default`, unless only another can do the job by its method: then
    /// it takes the one with the smallest key. Only a table can need another.
    pub fn choose_set(&mut self, program: &Program) {
        let needs_another = matches!(program.method(), Method::Chaining | Method::Sorted | Method::Circuit);
        let can_do = |&params: &&'static Params| {
            let is_foreign =
                |vector: &Vector| matches!(vector, Vector::Encrypted(_, vector) if !params.accepts(vector.params()));
            params.secret_name() == self.params.secret_name()
                && !self.vectors.iter().any(is_foreign)
                && self.shapes(params).is_ok_and(|shapes| Plan::new(program, &shapes, params, 1).is_ok())
        };
        if needs_another && matches!(program.operation(), None | Some(Operation::Lut(_))) && !can_do(&self.params) {
            if let Some(params) =
                Params::all().iter().copied().filter(can_do).min_by_key(|params| params.upload_bytes())
            {
                progress::note(format_args!("Using the set `{}`, the smallest that can do this", params.name()));
                self.params = params;
            }
        } else if self.params != Params::DEFAULT {
            progress::note(format_args!("Using the set `{}`, as the operands do", self.params.name()));
        }
    }

    pub fn shapes(&self, params: &Params) -> Result<Vec<Shape>> {
        let shape = |vector: &Vector| match vector {
            Vector::Clear(ty, values) => Ok(Shape::fresh(*ty, values.len(), params)?),
            Vector::Encrypted(_, vector) => Ok(vector.shape()),
        };
        self.vectors.iter().map(shape).collect()
    }

    /// The secret key, unless there is nothing to encrypt or decrypt.
    pub fn secret_key(&self, to_decrypt: bool, options: &Options) -> Result<Option<SecretKey>> {
        let to_encrypt = self.vectors.iter().any(|vector| matches!(vector, Vector::Clear(..)));
        if !to_encrypt && !to_decrypt {
            return Ok(None);
        }
        let keys = KeyFolder::new(options)?;
        let id = self.vectors.iter().find_map(|vector| match vector {
            Vector::Encrypted(_, vector) => Some(vector.key_id()),
            Vector::Clear(..) => None,
        });
        let Some(id) = id else {
            return keys.secret_or_new(self.params).map(Some);
        };
        keys.secret_for(id, self.params).map(Some).map_err(|failure| match failure {
            Failure::Input(message) if !to_encrypt => {
                Failure::Input(format!("{message}, or keep the result encrypted with -o FILE"))
            }
            other => other,
        })
    }

    pub fn into_encrypted(self, secret: Option<&SecretKey>) -> Result<Vec<Ciphertext>> {
        let encrypt = |vector| match vector {
            Vector::Encrypted(_, vector) => Ok(vector),
            Vector::Clear(ty, values) => {
                let secret = secret.expect("a clear operand needs the secret key");
                Ok(secret.encrypt(ty, &values)?)
            }
        };
        self.vectors.into_iter().map(encrypt).collect()
    }

    pub fn into_clear(self) -> Result<Vec<Vec<i128>>> {
        let clear = |vector| match vector {
            Vector::Clear(_, values) => Ok(values),
            Vector::Encrypted(source, _) => {
                Err(Failure::Input(format!("{source} is encrypted, and --clear needs clear values")))
            }
        };
        self.vectors.into_iter().map(clear).collect()
    }
}
