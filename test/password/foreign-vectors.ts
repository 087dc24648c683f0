/** Not in NFC, so a check that normalised it would fail. */
export const DECOMPOSED = 'cafe\u0301 密码'
export const LONG = `${'x'.repeat(71)}\u00e9 and a tail`
const SALT = 'c2l4dGVlbiBieXRlIHNsdA'

/** As [hash, password, kind]. None was made by the libraries that check it here. */
export const VECTORS = {
  // RFC 6070.
  sha1: ['$pbkdf2$4096$c2FsdA$SwB5AbdlSJq.rUnZJvch0GWkKcE', 'password', 'pbkdf2-sha1:i=4096,l=20'],
  // Python's hashlib.
  sha256: [
    `$pbkdf2-sha256$i=1000,l=32$${SALT}$wXdO2NpaHsktH55uGQMxT7PtDATO1ASCLNvNpzCGJng`,
    DECOMPOSED,
    'pbkdf2-sha256:i=1000,l=32',
  ],
  sha512: [
    `$pbkdf2-sha512$i=1000$${SALT}==$G4P4u6Kv2T061BwHTFC7xwue0b1DqR4ha7KrmkCcvfOiQUOdpL4DLDwWUE9BMJce4UTOI3SqCNDnMzcD+riR/Q==`,
    DECOMPOSED,
    'pbkdf2-sha512:i=1000,l=64',
  ],
  // The system's crypt(3). The first is also a vector of Openwall's crypt_blowfish.
  bcrypt: ['$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW', 'U*U', 'bcrypt:c=5'],
  bcryptPhp: ['$2y$04$abcdefghijklmnopqrstuufDs4.PoxCkM2fKJj0aviwUYA96Qih92', DECOMPOSED, 'bcrypt:c=4'],
  bcryptLong: ['$2b$04$abcdefghijklmnopqrstuuBQHqZaO/dlDRZ.TvJ67we2MtFVZUvA2', LONG, 'bcrypt:c=4'],
  // The first bcrypt again, with the spare bits of its salt set.
  bcryptSpareBits: ['$2a$05$CCCCCCCCCCCCCCCCCCCCCCE5YPO9kmyuRGyh0XouQYb4YMJKvyOeW', 'U*U', 'bcrypt:c=5'],
  // The reference implementation, through argon2-cffi. The first has Keyturn's own parameters.
  argon2id: [
    `$argon2id$v=19$m=19456,t=2,p=1$${SALT}$UBXw/zKYS8k7mtJI/5me7y4eOt9zYOkQD6qoi688fRA`,
    DECOMPOSED,
    'argon2id:v=19,m=19456,t=2,p=1,l=32',
  ],
  argon2d: [
    `$argon2d$v=19$m=64,p=2,t=3$${SALT}$o3AZ7KfN4hjSKacMcqUN5NUBsGE8zI+o6+Y59D3ZHOU`,
    DECOMPOSED,
    'argon2d:v=19,m=64,t=3,p=2,l=32',
  ],
  argon2i: [
    `$argon2i$m=64,t=3,p=1$${SALT}$sCIg2y2l316cOstF+655x1dJefUh+IZ0lujp9sXlHoQ`,
    DECOMPOSED,
    'argon2i:v=16,m=64,t=3,p=1,l=32',
  ],
  // Python's hashlib, in Django's form.
  django: [
    'pbkdf2_sha256$1000$saltAsText12$dzcbhEE2jeFS1IzrwFNvRJoQEeb6SiNfV0LEiFP2gKM=',
    DECOMPOSED,
    'pbkdf2-sha256:i=1000,l=32',
  ],
  djangoBcrypt: ['bcrypt$$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW', 'U*U', 'bcrypt:c=5'],
  djangoArgon2: [
    `argon2$argon2i$m=64,t=3,p=1$${SALT}$sCIg2y2l316cOstF+655x1dJefUh+IZ0lujp9sXlHoQ`,
    DECOMPOSED,
    'argon2i:v=16,m=64,t=3,p=1,l=32',
  ],
  // The example that Firebase publishes with its scrypt, in the form that Supabase stores.
  firebase: [
    '$fbscrypt$v=1,n=14,r=8,p=1,ss=Bw==,sk=jxspr8Ki0RYycVU8zykbdLGjFQ3McFUH0uiiTvC8pVMXAn210wjLNmdZJzxUECKbm0QsEmYUSDzZvpjeJ9WmXA==$42xEC+ixf3L2lw==$lSrfV15cpx95/sZS2W9c9Kp6i/LVgQNDNC/qzrCnh1SAyZvqmZqAjTdn3aoItz+VHjoZilo78198JAdRuid5lQ==',
    'user1password',
    'fbscrypt:n=14,r=8,p=1,l=64',
  ],
  // Better Auth's hashPassword.
  scrypt: [
    'ed4ec2f244a515aa05461e586a0e2944:7fd0af42c8f0f1d0dc68d855462a22125c853af92650c8041a009d5b246233d8d2b145c0f3b292ff646d21d242fe99e87a79240c2dabb2a3d401c8127b379a14',
    'ｐａｓｓ ﬁve',
    'scrypt:n=16384,r=16,p=1,l=64',
  ],
} as const
