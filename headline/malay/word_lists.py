"""Closed classes of Malay words. Each one except `SHORT_FORMS` is a regular expression of alternatives."""

MONTHS = (
    "jan|januari|feb|februari|mac|apr|april|mei|jun|jul|julai|ogo|ogos|sep|sept|september|okt|oktober|nov|november"
    "|dis|disember"
)
# Abbreviations that precede a name or a number, so their full stop never ends a sentence.
NONBREAKING_PREFIXES = (
    "dr|drs|prof|ir|ts|sr|ar|en|pn|tn|cik|hj|hjh|mr|mrs|ms|yb|yab|ybhg|ust|mohd|muhd|mhd|md|abd|ab|bt|bte|sdn|pte"
    "|no|bil|kg|kpg|jln|tmn|sg|bkt|tg|st|lt|kol|mej|kapt|jen|brig|insp|supt|asst|sjn|kpl|konst|vs|cth|spt|tel|hlm|rp"
)
# Abbreviations whose full stop ends a sentence only before an uppercase letter.
SENTENCE_FINAL_ABBREVIATIONS = f"bhd|ltd|co|corp|inc|jr|dll|dsb|dst|etc|km|cm|mm|{MONTHS}"

DIGIT_WORDS = "satu|dua|tiga|empat|lima|enam|tujuh|lapan|sembilan"
MAGNITUDES = "belas|puluh|ratus|ribu|juta|bilion|billion|million|trilion|trillion|peratus|perpuluhan"

NEGATION_CUES = (
    "tidak|tak|takkan|tidaklah|bukan|bukanlah|bukannya|tiada|belum|jangan|usah|enggan|(me|di|pe)?nafi(kan|an)?"
    "|(di)?sangkal|menyangkal"
)
ALLEGATION_CUES = (
    r"(di|men)?dakwa|dakwaan|(di|menge)?syaki|dipercayai|(di)?tuduh|menuduh|dikatakan|diduga|konon|kononnya"
    "|dikhuatiri|dikhabarkan"
)

# Deleting one of these turns a possibility or an obligation into an assertion.
HEDGES = "dijangka|mungkin|hampir|nyaris|perlu|harus|patut|wajar|mahu"

PREPOSITIONS = (
    "di|ke|dari|daripada|dalam|pada|kepada|untuk|bagi|buat|dengan|oleh|atas|tentang|mengenai|terhadap|berhubung|sebagai"
    "|selaku|seperti|antara|menerusi|melalui|sempena|sejak|hingga|sehingga|menjelang|mulai|bermula|sepanjang|selama"
    "|termasuk|berbanding|tanpa|demi|bersama|membabitkan|melibatkan|berkaitan|mengikut|berdasarkan|setakat|iaitu"
    "|terutama|terutamanya|khususnya|sekitar|dekat|berhampiran|bernilai|berjumlah|berusia|bawah|kalangan|selain"
)
SUBORDINATORS = (
    "selepas|setelah|sebelum|ketika|semasa|sewaktu|kerana|akibat|apabila|supaya|agar"
    "|walaupun|meskipun|biarpun|sambil|berikutan|susulan|ekoran|sebaik|sekaligus|gus|gara-gara|[:;]"
)
CONDITIONALS = "jika|jikalau|sekiranya|kalau|andai|seandainya|asalkan|kecuali|melainkan"
# The clause after one of these can be used as an independent clause.
CLAUSE_LINKERS = (
    "bahawa|tetapi|namun|malah|manakala|sementara|maka|sebaliknya|katanya|menurutnya|ujarnya|tambahnya|jelasnya"
)
# A verb directly after one of these has the same subject as the preceding verb.
SAME_SUBJECT_CONJUNCTIONS = "apabila|selepas|setelah|kerana|ketika|gara-gara|sekaligus|gus|malah"
COORDINATORS = "dan|atau|serta|&"
# These precede a verb.
AUXILIARIES = "akan|telah|sudah|sedang|bakal|perlu|boleh|mahu|dapat|harus|belum|pernah|turut|mampu|sempat|terpaksa"
# Other optional modifiers that precede a predicate.
ADVERBS = (
    "kini|juga|pun|pula|masih|terus|tetap|hanya|akhirnya|sememangnya|sebenarnya|kembali|mula|berjaya|dilihat|dilaporkan"
    "|didapati|dijangka|dikhabarkan|tidak|tak|bukan|jangan|mungkin|semakin|sekali|segera|sentiasa"
)
TEMPORAL_WORDS = (
    "hari|semalam|kelmarin|esok|tadi|baru-baru|pagi|petang|malam|sebentar|isnin|selasa|rabu|khamis|jumaat|sabtu|ahad"
)
# Predicates that have no prefix and rarely take an auxiliary.
BARE_PREDICATES = "adalah|ialah|ada|tiada|maut|cedera|lemas|tewas|rugi|yakin|kesal|komited|hilang|terbunuh|antaranya"
# These follow the speaker's name; the other speech verbs precede it.
POST_SUBJECT_SPEECH_VERBS = "berkata|memberitahu"
SPEECH_VERBS = f"{POST_SUBJECT_SPEECH_VERBS}|kata|menurut|ujar"
# These start a noun phrase, and cannot end one.
DETERMINERS = (
    "lebih|paling|kira-kira|sebuah|seorang|seramai|sebanyak|sejumlah|para|beberapa|semua|setiap|pelbagai|sebarang"
    "|seri|sri"
)

HONORIFICS = "datuk|dato'?|datin|tan|tun|dr"
# Prepositions that attach to the nearest noun.
ADNOMINAL_PREPOSITIONS = (
    "membabitkan|melibatkan|berkaitan|bernilai|berjumlah|berusia|iaitu|termasuk|antara|hingga|sehingga"
)
# Prepositions that headlines omit: `isu mengenai air` becomes `isu air`.
OMISSIBLE_PREPOSITIONS = (
    "mengenai|berhubung|tentang|berkaitan|sebagai|selaku|bagi|iaitu|membabitkan|melibatkan|bernilai|berjumlah|oleh"
)
# Conjunctions and verbs that present the following clause as a fact.
FACTIVES = (
    "apabila|selepas|setelah|ketika|kerana|mengumumkan|mengesahkan|mendedahkan|menyaksikan|menegaskan|memaklumkan"
    "|menjelaskan|melaporkan|mendapati|menunjukkan|menyatakan|mengakui"
)
# Verbs that take a complement clause with `supaya` or `agar`.
DIRECTIVE_VERBS = "(meng|di)(gesa|arah|arahkan|ingatkan)|(me|di)(minta|nasihatkan)|menyeru|diseru|mendesak|didesak"
# These have no referent outside the article.
ANAPHORS = "sini|ia|dia|beliau|demikian|tersebut|berkenaan|itu"
# Deleting one of these makes the following name the referent: `peguam Rosli` (Rosli's lawyer) is not `Rosli`.
RELATIONAL_NOUNS = (
    "bekas|timbalan|naib|anak|isteri|suami|bapa|ayah|ibu|adik|abang|kakak|cucu|keluarga|rakan|peguam|pembantu|penyokong"
    "|peminat|pekerja|pemandu|calon|mangsa|jenazah|mayat|gambar|video|usaha|rancangan|cadangan|desas-desus|khabar"
    "|ahli|pemimpin|pemilik|pegawai|anggota|kakitangan|tindakan|insiden|kes|isu|menteri|presiden|pengerusi"
    "|ketua|pengarah|setiausaha|jurulatih|pengurus|bos|wakil|jurucakap"
)
# These behave like `RELATIONAL_NOUNS`, but an acronym in parentheses can replace the whole name.
ORGANIZATION_NOUNS = "jawatankuasa|persatuan|gabungan|kesatuan|yayasan|pemuda|pertubuhan|kelab"

# Headline forms that affix stripping does not produce.
SHORT_FORMS = {"tidak": "tak", "daripada": "dari", "sahaja": "saja", "baharu": "baru", "baru": "baharu"}
SHORT_FORMS |= dict.fromkeys(SPEECH_VERBS.split("|"), "-")
