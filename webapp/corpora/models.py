from django.db import models

from ml.emotions import MAX_LABEL_LENGTH
from webapp.accounts.models import Link, User
from webapp.jobs.models import Job


class Role(models.TextChoices):
    OWNER = "owner"
    RESEARCHER = "researcher"
    LISTENER = "listener"


class CorpusQuerySet(models.QuerySet["Corpus"]):
    def visible_to(self, user: User) -> "CorpusQuerySet":
        """Those that `user` may work on. A listener must stay blind, and so sees none."""
        return self._with_role(user, [Role.OWNER, Role.RESEARCHER])

    def owned_by(self, user: User) -> "CorpusQuerySet":
        return self._with_role(user, [Role.OWNER])

    def _with_role(self, user: User, roles: list[Role]) -> "CorpusQuerySet":
        if user.is_superuser:
            return self.all()
        return self.filter(memberships__user=user, memberships__role__in=roles)


class Corpus(models.Model):
    name = models.CharField(max_length=100, unique=True)
    credit = models.CharField(max_length=500, blank=True)
    licence = models.CharField(max_length=200, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    objects = CorpusQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("corpus", "user", name="one_role_in_a_corpus")]

    def __str__(self) -> str:
        return f"{self.user}, {self.role}"


class MemberInvitation(Link):
    """Lets one person in as a researcher or an owner."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)

    def __str__(self) -> str:
        return f"Invitation to {self.corpus}"


class Audio(models.Model):
    """A file's original bytes, stored once under their hash."""

    sha256 = models.CharField(max_length=64, primary_key=True)
    fingerprint = models.CharField(max_length=64, db_index=True)  # of the decoded sound
    size = models.PositiveBigIntegerField()
    seconds = models.FloatField()
    rate = models.PositiveIntegerField()
    channels = models.PositiveSmallIntegerField()
    clipped = models.FloatField()  # the share of samples at full scale
    peaks = models.BinaryField()  # a byte each, from 0 to 100

    def __str__(self) -> str:
        return self.sha256

    @property
    def outline(self) -> list[int]:
        return list(bytes(self.peaks))


class ClipFacts(models.Model):
    """What a clip and a frozen dataset's copy of it both hold. Each may be unknown."""

    path = models.TextField()  # within what was imported
    audio = models.ForeignKey(Audio, models.PROTECT, null=True, related_name="+")
    label = models.CharField(max_length=MAX_LABEL_LENGTH, blank=True)
    speaker = models.CharField(max_length=200, blank=True)
    sex = models.CharField(max_length=6, blank=True)
    text = models.TextField(blank=True)
    source = models.CharField(max_length=200, blank=True)  # the recording that it was cut from

    class Meta:
        abstract = True

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Clip(ClipFacts):
    """Its `label` is the intended one. Votes can come in for a clip that has no audio."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="clips")

    class Meta:
        indexes = [models.Index(fields=["corpus", name]) for name in ("label", "speaker", "audio")]

    def __str__(self) -> str:
        return self.path


class Overview(models.Model):
    """What a corpus's sound adds up to."""

    corpus = models.OneToOneField(Corpus, models.CASCADE, primary_key=True, related_name="+")
    seconds = models.FloatField()
    durations = models.JSONField()  # each bin's name and its number of clips, in order
    duplicates = models.PositiveIntegerField()
    clipped = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Overview of {self.corpus}"


class Import(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="imports")
    job = models.OneToOneField(Job, models.PROTECT, null=True)  # none while files are arriving
    report = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Import {self.pk}"


class Upload(models.Model):
    """A file that waits in storage for its import."""

    batch = models.ForeignKey(Import, models.CASCADE, related_name="uploads")
    path = models.TextField()
    stored_as = models.CharField(max_length=100)
    is_label_table = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.path


class FeatureTable(models.Model):
    """Per-clip features from another modality. It never changes; a newer one takes its place."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="feature_tables")
    name = models.CharField(max_length=255)
    columns = models.JSONField()
    clips = models.PositiveIntegerField()
    values = models.JSONField()  # by clip id
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Recording(models.Model):
    """A long file from which clips are cut."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="recordings")
    name = models.CharField(max_length=180)
    stored_as = models.CharField(max_length=100)
    job = models.ForeignKey(Job, models.PROTECT, null=True)  # the latest: analysing, or cutting
    seconds = models.FloatField(default=0)
    longest_clip = models.FloatField()  # seconds
    peaks = models.BinaryField(default=b"")
    regions = models.JSONField(default=list)  # see regions.Region
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def source_name(self) -> str:
        """What its clips know it by."""
        return f"{self.name} #{self.pk}"


class Erasure(models.Model):
    """A file that was deleted from storage, so that each host can clear its own cache of it."""

    name = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.name
